"""Fitting the survey's smaller methods. Each fit turns `Examples` into an ONNX graph."""
