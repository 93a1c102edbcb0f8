"""A whole site of real processes, and ways to hurt it."""
