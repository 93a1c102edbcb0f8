"""Getting messages to the hub through any outage, and models from it."""
