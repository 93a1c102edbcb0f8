"""Verification scores."""
