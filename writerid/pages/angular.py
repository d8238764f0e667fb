"""The paper's angular features: how many components survive an opening by a line, at each angle and length."""

from collections.abc import Sequence

import numpy as np

from writerid.pages.compiled import compiled
from writerid.pages.marks import root
from writerid.pages.page import BLOCKS, Page

ANGLES = tuple(range(0, 141, 20))  # degrees, anticlockwise from the writing line
SHORTEST, LONGEST = 3, 40
LENGTHS = LONGEST - SHORTEST + 1


def line(degrees: float, length: int = LONGEST) -> np.ndarray:
    """A line element's pixels as (row, column) from its first, shape (length, 2). A shorter line is a prefix."""
    direction = np.array([-np.sin(np.radians(degrees)), np.cos(np.radians(degrees))])
    return np.round(np.arange(length)[:, None] * direction / np.abs(direction).max()).astype(np.int64)


def footprint(degrees: float, length: int) -> np.ndarray:
    """The same element as scikit-image takes it."""
    pixels = line(degrees, length)
    pixels -= pixels.min(0)
    element = np.zeros((pixels.max(0) + 1) | 1, bool)
    element[pixels[:, 0], pixels[:, 1]] = True
    return element


def component_counts(page: Page, angles: Sequence[float] = ANGLES) -> np.ndarray:
    """The 8-connected components of each opening, shape (blocks, angles, lengths).

    One pass an angle gives every length: it finds the longest line that covers each pixel, and then adds the pixels
    from the longest down while a union-find counts components.
    """
    width = page.ink.shape[1]
    places = np.flatnonzero(page.ink)
    number = np.zeros(page.ink.size, np.int32)  # 0 is paper; ink counts from 1
    number[places] = np.arange(1, len(places) + 1)
    ring = np.array([-width - 1, -width, -width + 1, -1, 1, width - 1, width, width + 1])
    neighbours, blocks = number[places[:, None] + ring], page.block.ravel()[places]
    changes = np.zeros((len(angles), BLOCKS, LONGEST + 1), np.int32)
    for degrees, change in zip(angles, changes, strict=True):
        cover = np.zeros(len(places) + 1, np.uint8)
        _cover(places, number, line(degrees) @ [width, 1], cover)
        order = np.argsort(cover[1:], kind="stable")
        _count(order, cover, neighbours, blocks, np.zeros(len(cover), np.int32), change)
    return changes[..., ::-1].cumsum(2)[..., ::-1][..., SHORTEST:].swapaxes(0, 1)


@compiled
def _cover(places: np.ndarray, number: np.ndarray, steps: np.ndarray, cover: np.ndarray) -> None:
    for place in places:
        length = 1
        while length < len(steps) and number[np.uint64(place + steps[length])]:
            length += 1
        for step in range(length):
            pixel = np.uint64(number[np.uint64(place + steps[step])])
            cover[pixel] = max(cover[pixel], length)


@compiled
def _count(
    order: np.ndarray,
    cover: np.ndarray,
    neighbours: np.ndarray,
    blocks: np.ndarray,
    parent: np.ndarray,
    change: np.ndarray,
) -> None:
    for index in order[::-1]:
        pixel = index + 1
        if cover[pixel] < SHORTEST:
            break
        own, gained = pixel, 1
        parent[pixel] = pixel
        for side in range(8):
            other = parent[np.uint64(neighbours[index, side])]
            if other != 0 and other != own:
                other = root(parent, other)
                if other != own:
                    parent[own] = own = other
                    gained -= 1
        change[blocks[index], cover[pixel]] += gained
