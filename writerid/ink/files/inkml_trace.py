"""The text of InkML traces: values that may be explicit, first or second differences, repeated or left out."""

import re
from collections.abc import Sequence

import numpy as np

from writerid.ink.files.limits import MAX_CHANNELS, MAX_ROW_LENGTH
from writerid.ink.files.markup import Element

_NUMBER = r"-?\s*+(?:#[0-9A-Fa-f]{1,16}+|(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?\d++)?+)"
_VALUE = re.compile(rf"""\s*+([!'"]?)\s*+\+?({_NUMBER}|[TF*?])|\s*+(\S)""", re.ASCII)
_MARKS = "!'\"*?#TF"
_ORDERS = {"!": 0, "'": 1, '"': 2}
_TRUTH = {"T": 1.0, "F": 0.0}


def plain_points(text: str) -> np.ndarray | None:
    """Shape (points, values), if the text is nothing but equally long points of plain numbers."""
    if not text or text.isspace() or any(mark in text for mark in _MARKS):
        return None
    points = text.replace("\n", " ").split(",")
    if max(map(len, points)) > MAX_ROW_LENGTH or not 0 < len(points[0].split()) <= MAX_CHANNELS:
        return None
    try:
        values = np.loadtxt(points, comments=None, ndmin=2)
    except ValueError:
        return None
    return values if len(values) == len(points) else None


def decode_trace(trace: Element, text: str, regular: int, defaults: Sequence[float]) -> np.ndarray:
    """Shape (points, values). `defaults` has a value for each declared channel, of which `regular` must be given.

    Writers mark the coding on the first few points and then leave it, so the points after the last mark are
    decoded as arrays.
    """
    cut = text.find(",", max(map(text.rfind, _MARKS)) + 1)
    if cut > 0 and (steps := plain_points(_spaced(text[cut + 1 :]))) is not None:
        decoder = _Decoder(trace, regular, defaults)
        head = decoder.decode(text[:cut])
        if head.shape[1] == steps.shape[1]:
            return np.concatenate([head, decoder.carry_on(steps)])
    return _Decoder(trace, regular, defaults).decode(text)


def _spaced(text: str) -> str:
    """A minus sign may stand for the space before it."""
    return text.replace("-", " -").replace("e -", "e-").replace("E -", "E-")


class _Decoder:
    """Keeps, for each channel, the order of its coding, and its last value and differences."""

    def __init__(self, trace: Element, regular: int, defaults: Sequence[float]) -> None:
        self._trace, self._regular, self._declared = trace, regular, len(defaults)
        self._orders = [0] * MAX_CHANNELS
        self._values = [*defaults] + [0.0] * (MAX_CHANNELS - len(defaults))
        self._firsts = [0.0] * MAX_CHANNELS
        self._seconds = [0.0] * MAX_CHANNELS

    def decode(self, text: str) -> np.ndarray:
        points = text.split(",")
        first = self._advance(points[0], 1)
        # Intermittent channels keep their last value. Some writers declare channels that they never give.
        width = max(first, self._declared) if first >= self._regular else first
        decoded = np.empty((len(points), width))
        decoded[0] = self._values[:width]
        for index in range(1, len(points)):
            count = self._advance(points[index], index + 1)
            if not min(first, self._regular) <= count <= width:
                raise self._trace.error(f"point {index + 1} has {count} values, and the first has {first}")
            decoded[index] = self._values[:width]
        return decoded

    def carry_on(self, steps: np.ndarray) -> np.ndarray:
        for channel, column in enumerate(steps.T):
            if self._orders[channel] == 2:
                column[:] = column.cumsum() + self._firsts[channel]
            if self._orders[channel]:
                column[:] = column.cumsum() + self._values[channel]
        return steps

    def _advance(self, point: str, number: int) -> int:
        if len(point) > MAX_ROW_LENGTH:
            raise self._trace.error(f"point {number} is over {MAX_ROW_LENGTH:,} characters: separate points by commas")
        count = 0
        for channel, match in enumerate(_VALUE.finditer(point.strip())):
            if match[3]:
                raise self._trace.error(f"value {channel + 1} of point {number} is not a number")
            if channel == MAX_CHANNELS:
                raise self._trace.error(
                    f"point {number} has more than {MAX_CHANNELS} values: separate points by commas"
                )
            order = self._orders[channel] = _ORDERS.get(match[1], self._orders[channel])
            if order and number == 1:
                raise self._trace.error("the first point is given as a difference")
            if match[2] != "?":
                self._step(channel, order, match[2], number)
            count += 1
        return count

    def _step(self, channel: int, order: int, token: str, number: int) -> None:
        value, first = self._values[channel], self._firsts[channel]
        given = (value, first, self._seconds[channel])[order] if token == "*" else _number(token)
        step = (given - value, given, first + given)[order] if number > 1 else 0.0
        self._values[channel] = value + step if order else given
        self._firsts[channel], self._seconds[channel] = step, step - first


def _number(token: str) -> float:
    token = "".join(token.split())
    if "#" in token:
        return float(int(token.replace("#", ""), 16))
    return _TRUTH[token] if token in _TRUTH else float(token)
