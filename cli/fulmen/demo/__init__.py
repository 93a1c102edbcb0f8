"""A simulated storm over a simulated airfield, through the real system."""
