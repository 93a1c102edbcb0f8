"""The hub's process: its loop, its link to the broker, and the services that it starts."""
