"""Sensors without hardware, for a live agent."""
