"""The siren agent: a horn and a strobe that follow one zone."""
