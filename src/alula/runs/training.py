"""The training driver: learn, check, and write the run folder."""

import csv
import io
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import numpy as np

from alula.airframes.schema import Airframe
from alula.assess.check import check
from alula.assess.evaluation import Evaluation
from alula.pilots.pilot import Pilot
from alula.report.page import render
from alula.runs.baselines import checking_baselines
from alula.runs.recipe import Recipe, resolve
from alula.runs.registry import LEARNERS
from alula.runs.run import Run
from alula.store.arrays import to_bytes
from alula.store.folder import CURVES, METRICS, POLICY, RECIPE, REPORT, claim, write

Progress = Callable[[str, float], None]


@dataclass(frozen=True)
class Trained(Run):
    """A run that has just been trained and checked."""

    evaluation: Evaluation
    curves: dict[str, list[float]]  # a value for each update


def train(
    task: str | Path,
    airframe: str | Path | Airframe | None = None,
    *,
    interface: str | None = None,
    algo: str | None = None,
    seed: int | None = None,
    settings: Mapping[str, Any] | None = None,
    out: str | Path | None = None,
    progress: Progress = lambda stage, done: None,
) -> Trained:
    """Train a task or a recipe file, check the policy, and write a run folder whether it passed or not.

    `settings` are by dotted key, such as `{"learner.updates": 300}`. `progress` is told the stage and the
    share of it that is done.
    """
    recipe = resolve(task, airframe, interface, algo, seed, settings)
    name = re.sub(r"[^\w-]+", "-", f"{recipe.task.name}-{recipe.airframe.name}")[:60]
    folder = claim(None if out is None else Path(out), name)
    with checking_baselines(recipe) as baselines:
        pilot, curves = _learn(recipe, progress)
        write(folder, {POLICY: to_bytes(pilot), RECIPE: recipe.to_toml(), CURVES: _to_csv(curves)})

        progress("Checking", 0.0)
        scored = recipe.build_task(pilot.interface)
        result = check(scored, pilot.policy, recipe.check, recipe.seed, lambda done: progress("Checking", done))
        evaluation = Evaluation(recipe.task.name, recipe.seed, result, baselines.result())
    subtitle = f"{recipe.interface.name} interface, {recipe.learner.name} learner, seed {recipe.seed}"
    page = render(evaluation, recipe.airframe, recipe.task.settings.rate, curves, subtitle)
    write(folder, {METRICS: json.dumps(evaluation.to_json(), indent=2) + "\n", REPORT: page})
    return Trained(folder, recipe, pilot, evaluation, curves)


def _learn(recipe: Recipe, progress: Progress) -> tuple[Pilot, dict[str, list[float]]]:
    task, settings = recipe.build_task(recipe.build_interface()), recipe.learner.settings
    policy, curves = task.policy(np.random.default_rng(recipe.seed)), dict[str, list[float]]()
    progress("Compiling", 0.0)
    for done, update in enumerate(LEARNERS[recipe.learner.name].train(task, settings, recipe.seed), start=1):
        policy, figures = update
        for name, value in jax.device_get(figures).items():
            curves.setdefault(name, []).append(value.item())
        progress("Training", done / settings.updates)
    return Pilot(task.interface, jax.device_get(policy)), curves


def _to_csv(curves: dict[str, list[float]]) -> str:
    text = io.StringIO()
    rows = (
        [update, *(f"{value:.6g}" for value in row)]
        for update, row in enumerate(zip(*curves.values(), strict=True), start=1)
    )
    csv.writer(text, lineterminator="\n").writerows([["update", *curves], *rows])
    return text.getvalue()
