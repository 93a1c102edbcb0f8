"""Formulas for charged clouds and for lightning indices. Nothing here is trained."""
