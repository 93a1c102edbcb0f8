"""Running trained models in ONNX Runtime."""
