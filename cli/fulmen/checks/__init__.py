"""What `fulmen check` tries. No check may disturb a hub or an agent that is running."""
