"""From a scanned sheet to a page that holds handwriting alone."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from PIL import Image

from writerid.errors import UnusableSample
from writerid.pages import geometry
from writerid.pages.binarise import binarise
from writerid.pages.marks import Marks
from writerid.pages.page import Page
from writerid.pages.rules import erase_rules
from writerid.pages.scans import read_sheets

SIZE = 36.0  # the typical height of a mark on a cleaned page, in pixels

Lack = Literal["blank_page", "print_only", "not_handwriting", "too_little_ink"]
_EXPLANATIONS: dict[Lack, str] = {
    "blank_page": "the page is blank",
    "print_only": "the page holds print and no handwriting",
    "not_handwriting": "what is on the page does not look like handwriting",
    "too_little_ink": "the page holds too little handwriting: it takes a few words at least",
}


class NoHandwriting(UnusableSample):
    """A readable page with nothing to compare."""

    def __init__(self, reason: Lack) -> None:
        super().__init__(_EXPLANATIONS[reason])
        self.reason = reason


def cleaned_pages(scan: bytes) -> Iterator[Page]:
    """The pages that hold handwriting. Raises `NoHandwriting` if none does, and `BadInput`."""
    lacks: list[Lack | None] = []
    for sheet in read_sheets(scan):
        try:
            page = clean(sheet)
        except NoHandwriting as lack:
            lacks.append(lack.reason)
        else:
            lacks.append(None)
            yield page
    if None not in lacks:
        raise NoHandwriting(next((lack for lack in reversed(_EXPLANATIONS) if lack in lacks), "blank_page"))


def clean(sheet: Image.Image) -> Page:
    """Raises `NoHandwriting`."""
    ink = binarise(sheet)
    erase_rules(ink)
    marks = Marks.of(ink)
    marks = marks[marks.area >= 4]
    if len(marks) < 4:
        raise NoHandwriting("blank_page")
    marks = marks.turned(geometry.skew(marks))
    return Page.drawn(marks, min(SIZE / geometry.size(marks), 3))
