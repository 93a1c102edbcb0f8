"""Synchronous stages that turn a sensor's samples into findings."""
