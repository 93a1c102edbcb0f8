"""The ConvLSTM that gives the chance of lightning in the next hour."""
