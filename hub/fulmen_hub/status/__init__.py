"""What several services read from the hub's view: zones, faults and the age of inputs."""
