"""The network that looks for first flashes in radar and WRF, for the nowcast."""
