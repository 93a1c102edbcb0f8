"""Small services: thinning old data, keeping sound clips, and sending stations their model."""
