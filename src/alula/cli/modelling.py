"""The commands that write airframe files."""

import typer

app = typer.Typer()
