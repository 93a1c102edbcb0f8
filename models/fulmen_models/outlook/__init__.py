"""The networks for hours 1 to 6: LightNet, HSTN and LightNet+."""
