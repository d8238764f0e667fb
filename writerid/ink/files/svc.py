"""SVC 2004 and `.svc` tables: a count of rows, then x, y, time and a flag, and perhaps azimuth, altitude, pressure."""

import io
import re
from dataclasses import replace

import numpy as np

from writerid.errors import BadInput
from writerid.ink.files.checks import empty_ink, with_time_in_ms
from writerid.ink.files.contact import split_at_flags
from writerid.ink.files.limits import limit_points
from writerid.ink.files.numbers import parse_columns
from writerid.ink.sample import Ink

_COUNT = re.compile(r"\s*+(\d{1,12})[ \t]*+(?:\n|\Z)", re.ASCII)
_COLUMNS = ("x", "y", "the time", "the flag", "azimuth", "altitude", "pressure")


def is_svc(text: str) -> bool:
    return bool(_COUNT.match(text))


def read_svc(text: str) -> Ink:
    count = _COUNT.match(text)
    assert count
    body = text[count.end() :]
    limit_points(max(int(count[1]), body.count("\n")))
    rows = _rows(body, first_line=count[0].count("\n") + 1)
    if len(rows) < int(count[1]) - 1:  # some writers count one too many
        raise BadInput(f"the first line promises {count[1]} points and {len(rows)} follow: the file is cut short")
    if not len(rows):
        return empty_ink()
    if not ((rows[:, 3] == 0) | (rows[:, 3] == 1)).all():
        raise BadInput("the fourth column of an SVC table must hold the pen's flag, 0 or 1")
    pressure = rows[:, 6] if rows.shape[1] == 7 else None
    ink = Ink(rows[:, 0], -rows[:, 1], np.zeros(len(rows)), rows[:, 2], pressure)  # tablets count y upwards
    if len(rows) > int(count[1]):
        ink = replace(ink, notes=(f"the first line promises {count[1]} points; all {len(rows)} were read",))
    return with_time_in_ms(split_at_flags(ink, rows[:, 3] == 1))


def _rows(body: str, first_line: int) -> np.ndarray:
    if not body or body.isspace():
        return np.empty((0, 4))
    width = len(body.lstrip().partition("\n")[0].split(None, 8))
    if width in (4, 7):
        try:
            rows = np.loadtxt(io.StringIO(body), comments=None, ndmin=2)
            if np.isfinite(rows).all():
                return rows
        except ValueError:
            pass
    lines: list[int] = []
    columns: dict[str, list[str]] = {name: [] for name in _COLUMNS[:width]}
    for line, row in enumerate(io.StringIO(body), first_line):
        if cells := row.split(None, 8):
            if len(cells) != width or width not in (4, 7):
                raise BadInput(f"line {line}: the rows of an SVC table all have 4 values, or all have 7")
            lines.append(line)
            for column, cell in zip(columns.values(), cells, strict=True):
                column.append(cell)
    return np.column_stack(list(parse_columns(columns, lines, commas_expected=False).values()))
