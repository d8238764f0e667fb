"""The copybook that generated writers learn from: the points a pen passes through for each letter."""

from dataclasses import dataclass

import numpy as np

# "lead-in | body | dot or bar", in tenths of the x-height, y upwards from the baseline.
# The lead-in is drawn only when the letter is joined to the one before. Two entries are two ways to form a letter.
_BOWL = "4,10 | 7,9 4,10 0,5 2,0 6,4"
_COPYBOOK = {
    "a": [f"{_BOWL} 8,10 8,3 10,0 |"],
    "b": ["0,5 | 4,15 3,21 1,14 1,3 4,0 7,5 6,9 9,8 |", "0,8 | 1,21 1,10 1,0 3,7 6,9 8,4 4,0 9,1 |"],
    "c": ["3,10 | 6,9 3,10 0,5 2,0 6,1 |"],
    "d": [f"{_BOWL} 9,20 8,5 10,0 |", f"{_BOWL} 10,15 9,21 7,13 8,3 10,0 |"],
    "e": ["| 0,3 4,6 4,10 1,7 2,1 5,0 |"],
    "f": ["0,6 | 4,15 4,21 1,14 1,0 2,-10 4,-6 2,2 6,3 |", "1,10 | 6,19 4,21 2,14 2,2 1,-7 | -1,8 3,9 7,9"],
    "g": [f"{_BOWL} 8,10 7,-2 4,-11 1,-8 5,-2 9,2 |", f"{_BOWL} 8,10 8,-3 6,-10 1,-9 |"],
    "h": ["0,5 | 4,15 3,21 1,13 1,0 3,7 6,10 7,3 9,0 |", "0,8 | 1,21 1,10 1,0 3,7 6,9 7,3 8,0 |"],
    "i": ["0,4 | 2,10 2,3 4,0 | 2,15 3,16"],
    "k": ["0,5 | 4,15 3,21 1,13 1,0 3,8 7,9 3,5 6,2 9,0 |"],
    "l": ["0,4 | 4,14 4,21 1,15 2,3 5,0 |", "0,8 | 2,21 1,11 2,2 4,0 |"],
    "m": ["| 0,8 2,9 2,0 4,8 7,9 7,0 9,8 12,9 12,3 14,0 |", "0,5 | 1,10 2,1 4,2 6,10 7,1 9,2 11,10 12,2 14,0 |"],
    "n": ["| 0,8 2,9 2,0 4,8 7,9 7,3 9,0 |", "0,5 | 1,10 1,0 4,6 6,10 7,2 9,0 |"],
    "o": ["3,9 | 5,10 1,8 0,3 4,0 7,5 5,10 5,8 9,8 |", "2,9 | 5,10 1,7 1,1 5,1 7,7 4,10 |"],
    "p": ["0,5 | 2,11 1,0 1,-10 2,3 5,10 8,6 4,0 9,1 |"],
    "r": ["| 0,5 2,11 3,9 6,9 6,3 8,0 |", "0,6 | 1,10 1,0 3,8 5,10 8,8 |"],
    "s": ["| 0,4 3,11 5,5 5,1 1,1 7,1 |", "2,8 | 6,10 2,9 2,6 6,3 4,0 0,1 |"],
    "t": ["0,5 | 3,18 2,8 3,1 5,0 | -1,11 3,12 8,12"],
    "u": ["0,5 | 1,10 1,3 3,0 6,4 8,10 8,3 10,0 |"],
    "v": ["| 0,9 2,8 4,0 7,10 9,8 |"],
    "w": ["0,5 | 1,10 1,2 3,0 6,9 7,1 9,1 11,10 13,8 |"],
    "y": ["0,5 | 1,10 1,3 3,0 6,4 8,10 7,-2 4,-11 1,-8 5,-2 9,2 |", "0,6 | 0,10 1,3 4,1 7,10 6,-2 4,-10 0,-9 |"],
}

_VOCABULARY = """
the and with that from they have were when your said each which their time will about would there other into more
write number people water first been long little very after words called where most know through back much before
good line right think also around another came three small every found still between name should home give under
read last never along while might sound below something thought both few those always large often together asked
house world going want school important until form food keep children land side without of to in is it on as at be
or by we an if up so
"""
WORDS = _VOCABULARY.split()


@dataclass(frozen=True)
class Letter:
    """Points of shape (points, 2), in x-heights. `lead` and `mark` may be empty."""

    lead: np.ndarray
    body: np.ndarray
    mark: np.ndarray


def _points(text: str) -> np.ndarray:
    return np.array([pair.split(",") for pair in text.split()], float).reshape(-1, 2) / 10


LETTERS = {name: [Letter(*map(_points, form.split("|"))) for form in forms] for name, forms in _COPYBOOK.items()}
