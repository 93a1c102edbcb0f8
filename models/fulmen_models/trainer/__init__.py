"""The training loop, the export to ONNX, and the comparison before a model is installed."""
