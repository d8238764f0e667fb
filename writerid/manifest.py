"""Manifests: tables that say who wrote each file, and what the file is for."""

from dataclasses import dataclass, field
from pathlib import Path

from writerid.errors import BadInput
from writerid.ink.files.spreadsheet import decode, find_sheet

MAX_MANIFEST_BYTES = 64 * 2**20
ROLES = ("train", "enrol", "probe", "forgery")


@dataclass(frozen=True)
class Entry:
    """One row. `role` is None only in a manifest with no such column."""

    path: Path
    writer: str
    role: str | None = None
    line: int = 0
    extra: dict[str, str] = field(default_factory=dict, hash=False)  # the other columns, by lower-case header


def read_manifest(path: Path) -> list[Entry]:
    """The rows in order, with paths resolved against the manifest's folder. Raises only `BadInput`."""
    sheet = find_sheet(decode(path.read_bytes()), lambda names: "path" in names and "writer" in names)
    if sheet is None:
        raise BadInput(f"{path}: no header row names the columns path and writer")
    entries = []
    for line, cells in sheet.rows():
        row = dict(zip(sheet.header, cells, strict=True))
        role = row.pop("role").lower() if "role" in row else None
        entries.append(Entry(path.absolute().parent / row.pop("path"), row.pop("writer"), role, line, row))
    return entries
