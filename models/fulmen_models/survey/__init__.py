"""The smaller published methods, which a site can train for itself."""
