"""Several runs on the same episodes."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from alula.assess.boards import Cost
from alula.assess.comparison import Comparison
from alula.core import devices
from alula.core.errors import InputError
from alula.pilots.pilot import Pilot
from alula.pilots.safety import bare
from alula.report.tables import comparison_sheet
from alula.runs.baselines import baseline_pilots
from alula.runs.checking import Bench
from alula.runs.recipe import Recipe
from alula.runs.reporting import drawn, refuse_report, subtitle, write_report
from alula.runs.run import Run, load


def compare(
    runs: Sequence[Run | str | Path],
    *,
    sim: str | None = None,
    episodes: int | None = None,
    seed: int | None = None,
    settings: Mapping[str, Any] | None = None,
    report: str | Path | None = None,
    trust: bool = False,
    progress: Callable[[str, float], None] = lambda stage, done: None,
) -> Comparison:
    """Fly each run and the baselines through the first run's flight check, which `settings` may change.

    The runs are of one airframe and rate. `report` is a new file, for the page.
    """
    if not runs:
        raise InputError("give at least one run to compare")
    loaded = [run if isinstance(run, Run) else load(run, trust) for run in runs]
    for run in loaded:
        _require_alike(run, loaded[0])
    recipe, flown = loaded[0].retried(episodes, seed, settings or {})
    refuse_report(report)
    bench = Bench.of(recipe, flown, sim, airborne=any(run.pilot.interface.airborne for run in loaded))
    baselines = baseline_pilots(recipe)
    named = dict(zip(_names(loaded, list(baselines)), loaded, strict=True))
    pilots = {name: Pilot(bare(run.pilot.interface), run.policy) for name, run in named.items()} | baselines

    shares = dict.fromkeys(pilots, 0.0)

    def fly(name: str) -> Any:
        def tell(done: float) -> None:
            shares[name] = done
            progress("Flying", sum(shares.values()) / len(shares))

        return bench.check(pilots[name], tell)

    progress("Flying", 0.0)
    with ThreadPoolExecutor(devices.cores()) as pool:
        checks = dict(zip(pilots, pool.map(fly, pilots), strict=True))
    progress("Timing", 0.0)
    costs = {name: _cost(pilot, recipe) for name, pilot in pilots.items()}
    result = Comparison(recipe.task.label, recipe.seed, checks, costs)
    if report:
        about = " ".join(f"{name}: {subtitle(run.recipe)}." for name, run in named.items())
        write_report(report, comparison_sheet(result), "Comparison", about, drawn(recipe))
    return result


def _require_alike(run: Run, first: Run) -> None:
    if not run.recipe.controls:
        raise InputError(f"{run.folder}: {run.recipe.task.label} is not a control task; alula eval scores it")
    ours, theirs = run.recipe, first.recipe
    if keys := [key for key, value in ours.airframe if key != "name" and value != getattr(theirs.airframe, key)]:
        raise InputError(f"{run.folder}: its airframe's {keys[0]} is not {first.folder}'s, so they share no episodes")
    if ours.task.settings.rate != theirs.task.settings.rate:
        raise InputError(f"{run.folder}: its task.rate is not {first.folder}'s, so they share no episodes")
    if ours.safety and ours.safety != theirs.safety:
        raise InputError(f"{run.folder}: all fly behind the first run's safety filter, which is not this one's")
    if run.policy.sees != "actor" and (ours.task.kind, ours.task.settings) != (theirs.task.kind, theirs.task.settings):
        raise InputError(f"{run.folder}: a privileged policy flies only its own task; give this run first")


def _names(runs: list[Run], taken: list[str]) -> list[str]:
    """As few of each folder's last names as tell them all apart."""
    paths = [run.folder.resolve().parts for run in runs]
    for depth in range(1, max(map(len, paths)) + 1):
        names = ["/".join(path[-depth:]) for path in paths]
        if len({*names, *taken}) == len(names) + len(taken):
            return names
    raise InputError("a run is given twice; give each once")


def _cost(pilot: Pilot, recipe: Recipe) -> Cost | str:
    try:
        return Cost.of(Pilot(recipe.guard(pilot.interface), pilot.policy), recipe.airframe, recipe.task.settings.rate)
    except InputError as error:
        return str(error)
