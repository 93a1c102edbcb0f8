"""The fulmen command, and the rigs that wire edge agents to a hub."""
