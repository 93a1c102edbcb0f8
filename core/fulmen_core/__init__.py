"""What the edge and the hub share: messages, units, geometry, parsers and the zone rules."""
