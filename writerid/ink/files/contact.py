"""Turn a table's pen-down flags into strokes."""

from dataclasses import replace

import numpy as np

from writerid.ink.sample import Ink


def without_hover(ink: Ink, down: np.ndarray) -> Ink:
    """Keep the points that are `down`, with a pen lift wherever others were left out."""
    lifts = ~down | (np.diff(ink.stroke, prepend=ink.stroke[:1]) != 0)
    return replace(ink, stroke=np.cumsum(lifts))[down]


def split_at_flags(ink: Ink, down: np.ndarray) -> Ink:
    """Flag 0 is a hovering pen in some files. In others, which hold no hover, it is a stroke's first point."""
    up = ~down
    pressed = ink.pressure > 0 if ink.pressure is not None and ink.pressure.any() else np.full(len(ink), up[:1].any())
    opens_stroke = up & pressed & np.append(down[1:], False)
    if np.count_nonzero(opens_stroke) < np.count_nonzero(up) / 2:
        return without_hover(ink, down)
    return replace(ink, stroke=np.cumsum(up | (np.diff(ink.stroke, prepend=ink.stroke[:1]) != 0)))
