"""A trained run: loading it, evaluating it again, and exporting it."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from alula.airframes.schema import Airframe
from alula.assess.check import check
from alula.assess.evaluation import Evaluation
from alula.core.errors import InputError, lookup
from alula.pilots.pilot import Pilot
from alula.runs.baselines import checking_baselines
from alula.runs.exporting import export
from alula.runs.recipe import Recipe, read_recipe
from alula.runs.registry import BUNDLED
from alula.store.arrays import read_weights
from alula.store.folder import METRICS, POLICY, RECIPE


@dataclass(frozen=True)
class Run:
    folder: Path
    recipe: Recipe
    pilot: Pilot

    @property
    def passed(self) -> bool:
        """Whether the policy passed the flight check that followed its training."""
        try:
            return json.loads((self.folder / METRICS).read_bytes())["passed"] is True
        except (OSError, ValueError, KeyError):
            return False

    def evaluate(
        self,
        episodes: int | None = None,
        seed: int | None = None,
        settings: Mapping[str, Any] | None = None,
        progress: Callable[[float], None] = lambda _: None,
    ) -> Evaluation:
        """Fly the flight check, by default on the episodes that followed training.

        `settings` may change the check, the estimate and the simulated vehicle. The pilot stays as it was
        trained, and is not told.
        """
        given = {key: value for key, value in (("check.episodes", episodes), ("seed", seed)) if value is not None}
        recipe = self.recipe.changed({**(settings or {}), **given})
        flown, recipe = recipe.airframe, replace(recipe, airframe=self.recipe.airframe)
        for part, fixed in _FIXED.items():
            if fixed(recipe, flown) != fixed(self.recipe, self.recipe.airframe):
                raise InputError(f"--set: {part} cannot change after training; train again with it")
        with checking_baselines(recipe, flown) as baselines:
            task = recipe.build_task(self.pilot.interface, flown)
            result = check(task, self.pilot.policy, recipe.check, recipe.seed, progress)
            return Evaluation(recipe.task.name, recipe.seed, result, baselines.result())

    def export(self, to: str, out: str | Path, force: bool = False) -> list[Path]:
        """Write the pilot for a target. Files that exist are replaced only with `force`."""
        return export(self, to, Path(out), force)


_FIXED: dict[str, Callable[[Recipe, Airframe], Any]] = {
    "the interface": lambda recipe, _: recipe.interface,
    "the learner": lambda recipe, _: recipe.learner,
    "task.rate": lambda recipe, _: recipe.task.settings.rate,
    "the number of rotors and joints": lambda _, flown: [rotor.tilt_axis is None for rotor in flown.rotor],
}


def load(run: str | Path) -> Run:
    """A run folder, or `builtin:TASK` for a policy that ships with Alula."""
    folder = Path(run)
    if str(run).startswith("builtin:"):
        folder = lookup("bundled policy", str(run).removeprefix("builtin:"), BUNDLED)
    if not (folder / RECIPE).is_file():
        raise InputError(f"{run}: not a run folder, as it has no {RECIPE}; give the folder that `alula train` wrote")
    recipe = read_recipe(folder / RECIPE)
    interface = recipe.build_interface()
    return Run(
        folder, recipe, read_weights(folder / POLICY, Pilot(interface, interface.policy(np.random.default_rng(0))))
    )
