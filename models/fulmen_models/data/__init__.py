"""Readers for users' tables and weather files."""
