"""Handing one message to one outside service, for the outputs, the console and `check`."""
