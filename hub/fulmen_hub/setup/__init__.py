"""What a new site and its devices need: configs, free sources, and logins to the broker."""
