"""A site's step: inputs in, levels out. Nothing here does input or output."""
