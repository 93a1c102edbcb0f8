"""The edge agent: drivers, quality control, detectors, outbox and local alarm."""
