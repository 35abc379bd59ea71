"""The Java scorer beside ONNX Runtime and LightGBM, on one thread."""
