"""A fit's uncertainty, as the ways in which a vehicle's numbers may be off together."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Float
from pydantic import BaseModel

from alula.airframes.schema import Airframe
from alula.core.spatial import Scalar


class Doubt(NamedTuple):
    modes: Float[np.ndarray, "numbers modes"] | None  # each column is one independent standard deviation
    throttles: tuple[Scalar, Scalar] | None  # between which the thrust curve was logged

    @staticmethod
    def of(airframe: Airframe, numbers: Callable[[Airframe], Any]) -> Doubt | None:
        """`numbers` gives the pytree that is in doubt. Keys that do not reach it are left out."""
        if not (evidence := airframe.fit) or not (evidence.uncertainty or evidence.throttles):
            return None
        matrix = tuple(map(tuple, airframe.inertia_matrix))
        plain = airframe.model_copy(update={"fit": None, "rotor": tuple(airframe.rotors), "inertia": matrix})
        centre = jax.tree.leaves(numbers(plain))

        def shift(key: str, deviation: float) -> np.ndarray:
            moved = jax.tree.leaves(numbers(_shifted(plain, _path(key), deviation)))
            return np.subtract(moved if len(moved) == len(centre) else centre, centre)

        modes = []
        for group in evidence.uncertainty or ():
            sizes, directions = np.linalg.eigh(group.correlation or np.eye(len(group.keys)))
            shifts = np.array(list(map(shift, group.keys, group.deviation)))
            modes.append(shifts.T @ directions * np.sqrt(sizes.clip(0)))
        return Doubt(np.hstack(modes) if modes else None, evidence.throttles)


def _path(key: str) -> list[str]:
    match key.split("."):
        case ["motor", *rest]:
            return ["rotor", "*", *rest]
        case ["inertia", axis]:
            return ["inertia", axis, axis]
        case path:
            return path


def _shifted(value: Any, path: list[str], change: float) -> Any:
    """With `change` added at the path, or to everything under its end."""
    first, *rest = path or ["*"]
    if isinstance(value, BaseModel) and first in type(value).model_fields:
        return value.model_copy(update={first: _shifted(getattr(value, first), rest, change)})
    if isinstance(value, tuple):
        return tuple(
            _shifted(part, rest, change) if first in ("*", str(n)) else part for n, part in enumerate(value, 1)
        )
    return value + change if isinstance(value, float) and not path else value
