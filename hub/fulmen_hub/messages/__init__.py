"""The types that pass between the hub's step, its store and its services."""
