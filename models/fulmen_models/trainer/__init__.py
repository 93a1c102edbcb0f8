"""The training loop, and from a trained network to an installed model."""
