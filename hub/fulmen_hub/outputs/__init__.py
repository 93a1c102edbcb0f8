"""Alerts for people and machines that do not speak Fulmen's MQTT."""
