"""The `writerid` command."""

import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from writerid.commands.output import tell
from writerid.errors import WriteridError

# By help panel: each command's module, and the function or group in it that bears the command's name.
COMMANDS = {
    "Recognise": {"writerid.commands.recognise": ["identify", "verify", "compare"], "writerid.commands.demo": ["demo"]},
    "Gallery": {
        "writerid.commands.enrol": ["enrol"],
        "writerid.commands.writers": ["writers", "erase", "unlock", "audit"],
        "writerid.commands.backup": ["export", "import_"],
    },
    "Models": {
        "writerid.commands.evaluate": ["evaluate"],
        "writerid.commands.train": ["train"],
        "writerid.commands.calibrate": ["calibrate"],
        "writerid.commands.model": ["model"],
    },
    "Services": {
        "writerid_workers.commands.serve": ["serve"],
        "writerid_workers.commands.worker": ["worker"],
        "writerid_workers.commands.keys": ["keys"],
        "writerid.commands.send": ["send"],
        "writerid_workers.commands.simulate": ["simulate"],
        "writerid.commands.operate": ["topics", "doctor", "dead_letters", "session"],
    },
}


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("writerid"))
        raise typer.Exit


def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Tells who is writing, while they write."""


def build() -> typer.Typer:
    # A traceback with its locals would show ink and secrets.
    app = typer.Typer(callback=_options, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    for panel, modules in COMMANDS.items():
        for module, names in modules.items():
            for name in names:
                command, title = getattr(import_module(module), name), name.rstrip("_").replace("_", "-")
                if isinstance(command, typer.Typer):
                    app.add_typer(command, name=title, rich_help_panel=panel)
                else:
                    app.command(title, rich_help_panel=panel)(command)
    return app


def main() -> None:
    if sys.argv[1:2] != ["train"]:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # our matrices are small, and idle BLAS threads spin
    try:
        build()()
    except WriteridError as error:
        tell(f"error: {error}")
        sys.exit(1)
    except OSError as error:
        if error.filename is None:
            raise
        tell(f"error: {error.filename}: {error.strerror}")
        sys.exit(1)
