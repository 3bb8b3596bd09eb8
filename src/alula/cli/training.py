"""The commands that list and train."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import alula
from alula.cli.options import AsJson, Assignments, Scenario, Trust, prepare

CHOICE = "NAME|FILE.py:Class"

app = typer.Typer()


@app.command("list")
def list_(as_json: AsJson = False) -> None:
    """Name the tasks, airframes, interfaces, learners and bundled policies."""
    catalog = alula.catalog()
    lines = (f"{kind:<12}{', '.join(names)}" for kind, names in catalog.items())
    print(json.dumps(catalog) if as_json else "\n".join(lines))


@app.command()
def train(
    task: Annotated[str, typer.Argument(metavar="TASK|RECIPE.toml|FILE.py:Class")],
    airframe: Annotated[str | None, typer.Option(metavar="NAME|FILE", help="[default: the task's]")] = None,
    interface: Annotated[str | None, typer.Option(metavar=CHOICE, help="[default: the task's]")] = None,
    algo: Annotated[str | None, typer.Option(metavar=CHOICE, help="[default: apg; ppo without gradients]")] = None,
    scenario: Scenario = None,
    seed: Annotated[int | None, typer.Option(metavar="N", min=0, help="[default: 0]")] = None,
    seeds: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Train this many, and show their spread.")
    ] = None,
    assignments: Assignments = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="[default: runs/TASK-AIRFRAME]")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from the last checkpoint.")] = False,
    trust: Trust = False,
    cluster: Annotated[str | None, typer.Option(metavar="slurm|HOST:PORT", help="Train on several machines.")] = None,
    processes: Annotated[int | None, typer.Option(metavar="N", min=1, help="How many join at HOST:PORT.")] = None,
    rank: Annotated[int | None, typer.Option(metavar="N", min=0, help="This one's number; 0 listens.")] = None,
) -> None:
    """Train a policy and check it. Exits with 1 if it fails."""
    from alula.cli.display import progress_bar, show
    from alula.core.cluster import leads
    from alula.report.tables import sheet_of
    from alula.runs.training import Seeds

    settings = prepare(assignments)
    if cluster or processes or rank is not None:
        alula.join(cluster or "", rank, processes)
    with progress_bar() as progress:
        choices: dict[str, Any] = {
            "interface": interface,
            "algo": algo,
            "scenario": scenario,
            "seed": seed,
            "seeds": seeds,
        }
        try:
            run = alula.train(
                task, airframe, **choices, settings=settings, out=out, resume=resume, trust=trust, progress=progress
            )
        except KeyboardInterrupt as stop:
            print(str(stop) or "Stopped. Add --resume to go on.", file=sys.stderr)
            raise
    result, runs = (run.spread, run.runs) if isinstance(run, Seeds) else (run.evaluation, [run])
    if leads():
        show(sheet_of(result))
        if dropped := sum(sum(each.curves.get("non_finite", ())) for each in runs):
            print(f"{dropped:.0f} training episodes were not finite, and were dropped.")
        print(*(f"Report: {each.folder / 'report.html'}" for each in runs), sep="\n")
    raise typer.Exit(0 if result.passed else 1)
