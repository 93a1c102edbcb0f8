"""What lies under the map: coasts, borders, lakes, rivers, main roads and towns."""
