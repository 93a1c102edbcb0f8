"""Fulmen from outside: its commands as real processes, seen through MQTT and HTTP alone."""
