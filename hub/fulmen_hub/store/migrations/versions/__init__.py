"""One revision per change of the schema."""
