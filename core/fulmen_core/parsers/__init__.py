"""Device protocols as pure functions of bytes."""
