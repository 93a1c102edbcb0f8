"""The record of what subscribers heard, and every question that is answered from it."""
