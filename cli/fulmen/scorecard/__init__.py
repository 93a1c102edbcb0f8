"""Scoring and tuning a whole site, by replaying its records beside the truth."""
