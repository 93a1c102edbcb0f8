"""Looking after a site: check, calibrate and fetch."""
