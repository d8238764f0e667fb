"""A report as tables for a terminal."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from writerid.evaluation import wording
from writerid.evaluation.report import Report, Section


def show(report: Report, console: Console) -> None:
    for section in report.sections:
        console.print(Text.assemble((f"{wording.TITLES[section.kind]}: ", "bold"), wording.summary(section)))
        console.print(_figures(section))
        if section.accuracy_by_ink:
            console.print(_accuracy_by_ink(section))
    for note in report.notes:
        console.print(Text(note))


def _figures(section: Section) -> Table:
    table = Table("", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column("value", justify="right", style="bold")
    table.add_column("95% interval", justify="right")
    table.add_column("trials", justify="right", style="dim")
    for heading, rows in wording.rows(section).items():
        table.add_row(Text(heading, "bold cyan"))
        for row in rows:
            table.add_row(f"  {row.label}", row.value, row.interval, row.basis, end_section=row is rows[-1])
    return table


def _accuracy_by_ink(section: Section) -> Table:
    table = Table("Ink", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for point in section.accuracy_by_ink:
        table.add_column(f"{point.ink_seconds:g} s", justify="right")
    table.add_row("Top-1", *(f"{point.top_1.value:.1%}" for point in section.accuracy_by_ink))
    table.add_row("Top-5", *(f"{point.top_5.value:.1%}" for point in section.accuracy_by_ink))
    return table
