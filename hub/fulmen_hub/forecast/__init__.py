"""Lightning forecasts, made apart from the alert path."""
