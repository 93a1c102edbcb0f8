"""Users' files and feeds' answers, as arrays."""
