"""Where flashes and charged clouds are, from what the stations measure."""
