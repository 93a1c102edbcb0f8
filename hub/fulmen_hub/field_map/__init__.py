"""The service that keeps the kriged field map current."""
