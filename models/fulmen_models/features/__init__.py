"""Feature functions shared by training and inference, in NumPy alone."""
