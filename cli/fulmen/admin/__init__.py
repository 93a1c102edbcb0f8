"""Setting a site up and looking after it: init, enrol, check and calibrate."""
