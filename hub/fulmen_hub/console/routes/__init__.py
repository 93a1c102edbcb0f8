"""The console's URLs."""
