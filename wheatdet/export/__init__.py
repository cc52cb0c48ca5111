"""ONNX graphs, and their 8-bit form."""
