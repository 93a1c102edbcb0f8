"""Moved to fulmen_core.csv_text."""

from fulmen_core.csv_text import as_text

__all__ = ["as_text"]
