"""The ConvLSTM that forecasts radar echo, for the nowcast."""
