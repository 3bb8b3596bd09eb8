"""The command that exports a pilot."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import alula
from alula.cli.options import RunName

app = typer.Typer()


@app.command()
def export(
    run: RunName,
    to: Annotated[str, typer.Option(metavar="TARGET", help="c")],
    out: Annotated[Path, typer.Option(metavar="DIR")],
    force: Annotated[bool, typer.Option("--force", help="Replace the files of an earlier export.")] = False,
) -> None:
    """Write the whole pilot as code for a flight controller."""
    alula.configure()
    loaded = alula.load(run)
    print(*loaded.export(to, out, force), sep="\n")
    if not loaded.passed:
        print("Warning: this policy has not passed its flight check.", file=sys.stderr)
