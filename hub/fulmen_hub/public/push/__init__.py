"""Web Push: who has asked for it, what they are due, and sending it."""
