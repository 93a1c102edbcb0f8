"""What each of the smaller methods reads."""
