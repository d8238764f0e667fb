"""Tables as spreadsheets save them: any usual separator, a title above the header, empty rows."""

import csv
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from writerid.errors import BadInput

MAX_TITLE_LINES = 100
MAX_HEADER_LENGTH = 20_000
SEPARATORS = ",;\t|"
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def decode(data: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32 text, with every line ending as a newline."""
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadInput(f"line {line}: the text is not Unicode: save it as UTF-8 (CSV UTF-8)") from None
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.lstrip("\ufeff").rstrip("\x1a")


@dataclass(frozen=True)
class Sheet:
    """A table's header, in lower case, and the text below it."""

    header: list[str]
    separator: str
    header_line: int
    body: str

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row's line and trimmed cells, one for each column. Empty rows and repeats of the header are left out."""
        width = len(self.header)
        reader = _reader(_lines(self.body), self.separator)
        line = self.header_line + 1
        try:
            for row in reader:
                cells = [cell.strip() for cell in row]
                if any(cells[width:]):
                    raise BadInput(f"line {line}: more cells than the header's {width}: quote any {self.separator!r}")
                cells = cells[:width] + [""] * (width - len(cells))
                if any(cells) and _names(cells) != self.header:
                    yield line, cells
                line = self.header_line + reader.line_num + 1
        except csv.Error as error:
            raise BadInput(f"line {line}: a quoted cell cannot be read: {error}") from None


def find_sheet(text: str, is_header: Callable[[list[str]], bool], separators: str = SEPARATORS) -> Sheet | None:
    """The table under the first line that, split at some separator, `is_header`."""
    for number, match in enumerate(islice(_LINE.finditer(text), MAX_TITLE_LINES + 1), 1):
        if match.end() - match.start() > MAX_HEADER_LENGTH:
            continue
        for separator in separators:
            try:
                header = _names(next(_reader(iter([match[0]]), separator)))
            except csv.Error:
                continue
            if is_header(header):
                return Sheet(header, separator, number, text[match.end() :])
    return None


def _lines(text: str) -> Iterator[str]:
    return (match[0] for match in _LINE.finditer(text))


def _reader(lines: Iterator[str], separator: str) -> Any:
    return csv.reader((line.rstrip(" \n") + "\n" for line in lines), delimiter=separator, skipinitialspace=True)


def _names(cells: list[str]) -> list[str]:
    return [" ".join(cell.lower().split()) for cell in cells]
