"""Small files that outlive a restart, written away from the loop that warns."""
