"""The training driver: learn, check, and keep the run folder readable throughout."""

import json
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax

from alula.airframes.schema import Airframe
from alula.assess.check import check
from alula.assess.evaluation import Evaluation
from alula.core.errors import InputError
from alula.core.policy import Policy
from alula.pilots.pilot import Pilot
from alula.report.page import render
from alula.runs.baselines import checking_baselines
from alula.runs.recipe import Recipe, read_recipe, resolve
from alula.runs.registry import LEARNERS
from alula.runs.run import Run
from alula.store.arrays import to_bytes
from alula.store.checkpoint import Checkpoint
from alula.store.folder import CHECKPOINT, CURVES, METRICS, POLICY, RECIPE, REPORT, claim, default_folders, write
from alula.store.tensorboard import event_files

CHECKPOINT_EVERY = 10.0  # s

Progress = Callable[[str, float], None]


@dataclass(frozen=True)
class Trained(Run):
    """A run that has just been trained and checked."""

    evaluation: Evaluation
    curves: dict[str, list[float]]  # a value for each update


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, after the run has been saved. The message says where."""


def train(
    task: str | Path,
    airframe: str | Path | Airframe | None = None,
    *,
    interface: str | None = None,
    algo: str | None = None,
    seed: int | None = None,
    settings: Mapping[str, Any] | None = None,
    out: str | Path | None = None,
    resume: bool = False,
    progress: Progress = lambda stage, done: None,
) -> Trained:
    """Train a task or a recipe file, check the policy, and write a run folder whether it passed or not.

    `settings` are by dotted key, such as `{"learner.updates": 300}`. `resume` goes on with the same training
    from its last checkpoint, if there is one. `progress` is told the stage and the share of it that is done.
    """
    recipe = resolve(task, airframe, interface, algo, seed, settings)
    if resume and out is None and Path(task).name == RECIPE:
        out = Path(task).parent
    folder = _folder(recipe, None if out is None else Path(out), resume)
    with checking_baselines(recipe) as baselines:
        pilot, curves = _learn(recipe, folder, progress)
        progress("Checking", 0.0)
        scored = recipe.build_task(pilot.interface)
        result = check(scored, pilot.policy, recipe.check, recipe.seed, lambda done: progress("Checking", done))
        evaluation = Evaluation(recipe.task.name, recipe.seed, result, baselines.result())
    subtitle = f"{recipe.interface.name} interface, {recipe.learner.name} learner, seed {recipe.seed}"
    page = render(evaluation, recipe.airframe, recipe.task.settings.rate, curves, subtitle)
    write(folder, {REPORT: page, METRICS: json.dumps(evaluation.to_json(), indent=2) + "\n"})
    return Trained(folder, recipe, pilot, evaluation, curves)


def _folder(recipe: Recipe, out: Path | None, resume: bool) -> Path:
    name = re.sub(r"[^\w-]+", "-", f"{recipe.task.name}-{recipe.airframe.name}")[:60]
    if resume:
        for folder in [out] if out else default_folders(name):
            if (folder / RECIPE).is_file() and read_recipe(folder / RECIPE) == recipe:
                return folder
        if out and (out / RECIPE).is_file():
            raise InputError(f"{out}: holds a training with other settings; use: alula train {out / RECIPE} --resume")
    return claim(out, name, resume)


def _learn(recipe: Recipe, folder: Path, progress: Progress) -> tuple[Pilot, dict[str, list[float]]]:
    progress("Compiling", 0.0)
    task = recipe.build_task(recipe.build_interface())
    learner = LEARNERS[recipe.learner.name](task, recipe.learner.settings, recipe.seed)
    learning = learner.begin()
    state = Checkpoint(learning, learner.policy(learning))
    if (folder / CHECKPOINT).exists():
        state = state.read(folder / CHECKPOINT)
    logged, saved = state.done, time.monotonic()

    def save(policy: Policy) -> None:
        # In this order, a folder that has a recipe has a policy, and a checkpoint is never ahead of the logs.
        write(folder, {POLICY: to_bytes(Pilot(task.interface, policy)), RECIPE: recipe.to_toml()})
        write(folder, {CURVES: state.to_csv(), **event_files(state.curves, logged), CHECKPOINT: state.to_bytes()})

    try:
        if not state.done:
            save(state.best)
        for index in range(state.done, learner.updates):
            learning, figures = learner.update(state.learning, index)
            state = state.after(learning, learner.policy(learning), figures)
            if time.monotonic() - saved > CHECKPOINT_EVERY:
                save(state.best)
                logged, saved = state.done, time.monotonic()
            progress("Training", state.done / learner.updates)
    except KeyboardInterrupt:
        save(state.best)
        raise Interrupted(
            f"Stopped after {state.done} of {learner.updates} updates. {folder} holds the best policy so far, "
            f"unchecked. To go on: alula train {folder / RECIPE} --resume"
        ) from None
    policy = jax.device_get(learner.policy(state.learning))
    save(policy)
    return Pilot(task.interface, policy), state.curves
