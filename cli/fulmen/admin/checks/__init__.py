"""What `fulmen check` tries."""
