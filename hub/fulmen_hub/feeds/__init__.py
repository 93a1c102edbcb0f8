"""Strikes, radar, satellite and model output from folders, HTTP and MQTT."""
