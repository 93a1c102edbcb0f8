"""Changing `hub.toml` while the hub runs: edits, their log, and undoing them."""
