"""Replaying a site's records, and scoring and tuning on the result."""
