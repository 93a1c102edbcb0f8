"""The hub: ingest, store, localisation, feeds, forecasts, outputs and console."""
