"""Device input and output, one module per device."""
