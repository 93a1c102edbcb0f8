"""Telling a mill that has failed from one in calm weather."""
