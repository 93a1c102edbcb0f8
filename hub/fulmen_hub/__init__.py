"""The hub: it decides each zone's level, stores the data and tells people."""
