"""What the models that forecast on a grid share."""
