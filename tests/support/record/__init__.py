"""A hub put through outages and changes, and a subscriber to hold its record against."""
