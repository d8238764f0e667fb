"""Shrink the directions in which features vary for no reason of the writer's, and leave the others be."""

import numpy as np

_OVERSAMPLING = 16


def fit(scatter: np.ndarray, floor: float, rank: int) -> np.ndarray:
    """A whitening of the covariance `scatter.T @ scatter`, as rows of shape (rank or fewer, dimensions).

    Directions with less than the share `floor` of the total variance stay as they are.
    """
    total = float(np.einsum("ij,ij->", scatter, scatter))
    if len(scatter) > 2 * rank:  # a randomised range finder
        mixed = np.random.default_rng(0).standard_normal((len(scatter), rank + _OVERSAMPLING), np.float32)
        scatter = np.linalg.qr(scatter @ (scatter.T @ mixed))[0].T @ scatter
    variances, mixes = np.linalg.eigh((scatter @ scatter.T).astype(np.float64))
    leading = np.flatnonzero(variances > 1e-6 * total + 1e-20)[-rank:]
    variances = variances[leading]
    shrinkage = 1 - np.sqrt(floor * total / (variances + floor * total))
    return (mixes[:, leading] * np.sqrt(shrinkage / variances)).T.astype(np.float32) @ scatter


def apply(whitening: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """The transform is symmetric and keeps every dimension's meaning. `vectors` has shape (..., dimensions)."""
    return vectors - (vectors @ whitening.T) @ whitening


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(np.square(vectors).sum(-1, keepdims=True) + np.float32(1e-20))
