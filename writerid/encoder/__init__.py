"""The network that turns a window into features: its definition and training (torch), and its runtime (ONNX)."""
