"""The CNN that tells a flash's radio pulse from noise."""
