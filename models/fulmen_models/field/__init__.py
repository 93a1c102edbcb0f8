"""The LSTM that gives the chance of a stroke from one mill's recent field."""
