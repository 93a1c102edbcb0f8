"""What the models of one sensor's signal share."""
