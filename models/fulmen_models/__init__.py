"""Features, readers, networks, training, scoring and the storm simulator."""
