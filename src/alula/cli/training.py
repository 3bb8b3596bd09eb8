"""The commands that list, train and evaluate."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import alula
from alula.cli.options import AsJson, Assignments, RunName, prepare

app = typer.Typer()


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

    settings = prepare(assignments)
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

    settings = prepare(assignments)
    with progress_bar() as progress:
        evaluation = alula.load(run).evaluate(episodes, seed, settings, lambda done: progress("Checking", done))
    if as_json:
        print(json.dumps(evaluation.to_json()))
    else:
        show(evaluation)
    raise typer.Exit(0 if evaluation.passed else 1)
