"""The tables of `hub.toml`."""
