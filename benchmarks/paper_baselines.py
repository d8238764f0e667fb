"""The classifiers that the GRU paper compares its network with."""

import numpy as np
import torch
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC
from torch import nn

FILTERS = (8, 16, 32, 64)
IMAGE_SIDE = 120


class Convolutional(nn.Module):
    """Four 3 × 3 convolutions, each pooled 2 × 2, over a window as a 2-row array or as a drawing."""

    def __init__(self, writers, unit, length, drawn):
        super().__init__()
        self.unit, self.drawn = unit, drawn
        layers = []
        for inputs, outputs in zip((1, *FILTERS), FILTERS, strict=False):
            layers += [nn.Conv2d(inputs, outputs, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2, ceil_mode=True)]
        self.features = nn.Sequential(*layers, nn.Flatten())
        self.output = nn.Linear(self.features(self.picture(torch.zeros(1, length, 2))).shape[1], writers)

    def picture(self, deltas):
        return draw(deltas) if self.drawn else (deltas / self.unit).transpose(1, 2)[:, None]

    def forward(self, deltas):
        return self.output(self.features(self.picture(deltas)))


def draw(deltas):
    """Each window's path, fitted into a square, shape (windows, 1, side, side)."""
    path = deltas.cumsum(1).transpose(1, 2)
    path = path - path.amin(2, keepdim=True)
    path = path / path.amax((1, 2), keepdim=True).clamp(min=1e-9) * (IMAGE_SIDE - 1)
    x, y = nn.functional.interpolate(path, scale_factor=16, mode="linear").round().long().unbind(1)
    pixels = deltas.new_zeros(len(deltas), IMAGE_SIDE**2).scatter_(1, y * IMAGE_SIDE + x, 1.0)
    return pixels.view(-1, 1, IMAGE_SIDE, IMAGE_SIDE)


def svm_votes(data, windows):
    """One-hot votes of an RBF machine on the flattened deltas, shape (windows, writers)."""
    known = data.windows.reshape(len(data.windows), -1)
    gamma = 1 / (known.shape[1] * known.var())  # scikit-learn's default; the kernel is precomputed for speed
    machine = SVC(kernel="precomputed").fit(rbf_kernel(known, gamma=gamma), data.labels)
    batches = np.array_split(windows.reshape(len(windows), -1), len(windows) // 2_000 + 1)
    votes = np.concatenate([machine.predict(rbf_kernel(batch, known, gamma=gamma)) for batch in batches])
    return np.eye(len(data.writers), dtype=np.float32)[votes]
