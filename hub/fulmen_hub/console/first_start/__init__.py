"""The first start: a hub with no config leads a newcomer to a running site, in the browser."""
