"""The network that turns a window into features: its definition and training (torch), and its runtime (ONNX)."""

WINDOW_STEPS = 80
HOP_STEPS = 60  # a window a second
