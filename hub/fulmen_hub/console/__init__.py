"""The operator console and its REST API."""
