"""Edge agents and a hub wired together on one clock that the caller moves."""
