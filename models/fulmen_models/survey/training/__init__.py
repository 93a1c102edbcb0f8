"""How each of the smaller methods is fitted."""
