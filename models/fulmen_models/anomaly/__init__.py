"""The LSTM that notices a field which is unlike fair weather."""
