"""The commands. Each imports what it needs when it runs, so that `--help` answers at once."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import alula
from alula.core.errors import InputError

app = typer.Typer(
    help="Train a flight policy, check it beside a classical controller, and export it.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

RunName = Annotated[str, typer.Argument(metavar="RUN", help="A run folder, or builtin:TASK.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Assignments = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting of recipe.toml; repeatable.")
]


@app.command("list")
def list_(as_json: AsJson = False) -> None:
    """Name the tasks, airframes, interfaces, learners and bundled policies."""
    catalog = alula.catalog()
    lines = (f"{kind:<12}{', '.join(names)}" for kind, names in catalog.items())
    print(json.dumps(catalog) if as_json else "\n".join(lines))


@app.command()
def train(
    task: Annotated[str, typer.Argument(metavar="TASK|RECIPE.toml")],
    airframe: Annotated[str | None, typer.Option(metavar="NAME|FILE", help="[default: crazyflie]")] = None,
    interface: Annotated[str | None, typer.Option(metavar="NAME", help="[default: residual]")] = None,
    algo: Annotated[str | None, typer.Option(metavar="NAME", help="[default: apg]")] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", min=0, help="[default: 0]")] = None,
    assignments: Assignments = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="[default: runs/TASK-AIRFRAME]")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from the last checkpoint.")] = False,
) -> None:
    """Train a policy and fly the flight check. Exits with 1 if it fails."""
    from alula.cli.display import progress_bar, show

    settings = _prepare(assignments)
    with progress_bar() as progress:
        choices: dict[str, Any] = {"interface": interface, "algo": algo, "seed": seed, "settings": settings}
        try:
            run = alula.train(task, airframe, **choices, out=out, resume=resume, progress=progress)
        except KeyboardInterrupt as stop:
            print(str(stop) or "Stopped. Add --resume to go on.", file=sys.stderr)
            raise
    show(run.evaluation)
    if dropped := sum(run.curves.get("non_finite", ())):
        print(f"{dropped:.0f} training episodes were not finite, and were dropped.")
    print(f"Report: {run.folder / 'report.html'}")
    raise typer.Exit(0 if run.evaluation.passed else 1)


@app.command("eval")
def evaluate(
    run: RunName,
    episodes: Annotated[int | None, typer.Option(metavar="N", min=1, help="[default: the recipe's]")] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", min=0, help="[default: the recipe's]")] = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Fly the flight check again, beside the baseline. Exits with 1 if it fails."""
    from alula.cli.display import progress_bar, show

    settings = _prepare(assignments)
    with progress_bar() as progress:
        evaluation = alula.load(run).evaluate(episodes, seed, settings, lambda done: progress("Checking", done))
    if as_json:
        print(json.dumps(evaluation.to_json()))
    else:
        show(evaluation)
    raise typer.Exit(0 if evaluation.passed else 1)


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


def _prepare(assignments: list[str] | None) -> dict[str, Any]:
    from alula.runs.overrides import parse_assignments

    alula.configure()
    return parse_assignments(assignments or [])


def main() -> None:
    try:
        app()
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
