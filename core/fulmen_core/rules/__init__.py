"""The zone rules: evidence and coverage in, levels with reasons out."""
