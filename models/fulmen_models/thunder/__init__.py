"""The CNN that hears thunder."""
