"""The classical pilots that a policy is checked beside."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from pydantic import Field

from alula.core.errors import InputError
from alula.pilots.nmpc import NmpcSettings
from alula.pilots.pilot import Interface, Pilot
from alula.pilots.residual import Residual, ResidualSettings
from alula.pilots.tolerant.pilot import Tolerant, TolerantSettings
from alula.runs.overrides import assign, full_key
from alula.runs.recipe import Recipe
from alula.tasks.control.fault import Fault


class NmpcBaseline(NmpcSettings):
    per_case: int = Field(4, ge=1, le=100_000)
    """How many episodes of each case it flies."""

    @classmethod
    def taken_from(cls, settings: dict[str, Any], wanted: bool) -> Self | None:
        """By the keys `nmpc` and `nmpc.KEY`, which are removed from the settings. They may begin with `check.`."""
        given = {key.removeprefix("check."): value for key, value in take(settings, "nmpc", "check.nmpc").items()}
        if not isinstance(switch := given.pop("nmpc", wanted or bool(given)), bool):
            raise InputError("--set nmpc: give true or false, or one of its keys, as in nmpc.weights.position=2")
        table: dict[str, Any] = {"nmpc": {}}
        for key, value in given.items():
            assign(table, full_key(key.removeprefix("nmpc."), {"nmpc": cls}), value)
        parsed = cls.parse(table.pop("nmpc") | table, "--set", ("nmpc",))
        return parsed if switch else None


def take(settings: dict[str, Any], *tables: str) -> Mapping[str, Any]:
    """Removes and returns the settings of these tables."""
    keys = [key for key in settings if any(f"{key}.".startswith(f"{table}.") for table in tables)]
    return {key: settings.pop(key) for key in keys}


def geometric_pilot(recipe: Recipe) -> Pilot:
    """An untrained residual is the geometric controller. Of the same width, it shares the policy's program."""
    settings = recipe.interface.settings if recipe.interface.kind is Residual else ResidualSettings()
    return _untrained(Residual, recipe, settings)


def baseline_pilots(recipe: Recipe) -> dict[str, Pilot]:
    """Those that are quick enough to fly every episode."""
    pilots = {"geometric": geometric_pilot(recipe)}
    if issubclass(recipe.task.kind, Fault):
        settings = recipe.interface.settings if recipe.interface.kind is Tolerant else TolerantSettings()
        pilots["tolerant"] = _untrained(Tolerant, recipe, settings)
    return pilots


def _untrained(kind: type[Interface], recipe: Recipe, settings: Any) -> Pilot:
    interface = kind.of(recipe.airframe, 1 / recipe.task.settings.rate, settings)
    return Pilot(interface, interface.policy(np.random.default_rng(0)))
