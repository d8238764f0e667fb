"""Draw online ink as a scanned page: for the shipped prior, for demonstrations and for tests."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from writerid.ink.sample import Ink

_FINE = 2  # strokes are drawn this much larger and reduced, which smooths their edges
_MARGIN = 40
_MAX_SIDE = 5000


def render(ink: Ink | Sequence[Ink], *, pen: float = 4.0, height: float = 45.0) -> bytes:
    """A grey PNG file of the ink, or of several pieces one below the other. See `draw`."""
    file = io.BytesIO()
    draw(ink, pen=pen, height=height).save(file, "PNG", dpi=(300, 300), compress_level=1)
    return file.getvalue()


def draw(ink: Ink | Sequence[Ink], *, pen: float = 4.0, height: float = 45.0) -> Image.Image:
    """Black on white, with a pen `pen` pixels wide, scaled so that a typical stroke is `height` pixels tall."""
    pieces = [_strokes(piece, height) for piece in ([ink] if isinstance(ink, Ink) else ink) if len(piece)]
    extents = np.array([np.concatenate(strokes).max(0) for strokes in pieces]).reshape(-1, 2)
    tops = _MARGIN + np.concatenate([[0], np.cumsum(extents[:, 1] + height)])
    size = int(extents[:, 0].max(initial=0)) + 2 * _MARGIN, int(tops[-1]) + _MARGIN
    image = Image.new("L", (size[0] * _FINE, size[1] * _FINE), 255)
    canvas = ImageDraw.Draw(image)
    for strokes, top in zip(pieces, tops, strict=False):
        for stroke in strokes:
            points = (stroke + np.array([_MARGIN, top])) * _FINE
            canvas.line(points.ravel().tolist(), 0, round(pen * _FINE))
            for point in points.tolist():
                canvas.circle(point, (pen * _FINE - 1) / 2, 0)
    return image.reduce(_FINE)


def _strokes(ink: Ink, height: float) -> list[np.ndarray]:
    """Each stroke's points in pixels from the top left of the ink, shape (points, 2)."""
    points = np.column_stack([ink.x - ink.x.min(), ink.y - ink.y.min()]).astype(np.float64)
    strokes = np.split(points, np.flatnonzero(np.diff(ink.stroke)) + 1)
    lengths = np.array([np.hypot(*np.diff(stroke, axis=0).T).sum() for stroke in strokes])
    typical = np.array([np.ptp(stroke[:, 1]) for stroke in strokes]) @ lengths / max(lengths.sum(), 1e-12)
    scale = 1 / max(typical / height, points.max() / _MAX_SIDE, 1e-12)
    return [_rounded(stroke * scale) for stroke in strokes]


def _rounded(stroke: np.ndarray) -> np.ndarray:
    """Cut each corner once: a pad's samples make a polygon, and a pen does not."""
    before, after = stroke[:-1], stroke[1:]
    cut = np.stack([0.75 * before + 0.25 * after, 0.25 * before + 0.75 * after], axis=1).reshape(-1, 2)
    return np.concatenate([stroke[:1], cut, stroke[-1:]])
