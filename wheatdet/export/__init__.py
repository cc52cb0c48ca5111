"""ONNX graphs, and their 8-bit form. These modules need the extra `onnx`."""
