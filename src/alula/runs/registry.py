"""The names that a recipe may use."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from alula.airframes.files import PRESETS
from alula.core.settings import Settings
from alula.core.task import Policy, Task
from alula.learn import apg
from alula.pilots.motors import Motors
from alula.pilots.pilot import Interface
from alula.pilots.residual import Residual
from alula.tasks.control.pose import Pose


class Learner(NamedTuple):
    settings: type[Settings]
    train: Callable[[Task, Any, int], Iterator[tuple[Policy, dict[str, Any]]]]


TASKS = {"pose": Pose}
INTERFACES: dict[str, type[Interface]] = {"residual": Residual, "motors": Motors}
LEARNERS = {"apg": Learner(apg.ApgSettings, apg.train)}
BUNDLED = {path.name: path for path in sorted((Path(__file__).parent / "bundled").glob("*"))}

# By interface and learner, where they differ from the learner's own.
LEARNER_DEFAULTS: dict[tuple[str, str], dict[str, Any]] = {("motors", "apg"): {"updates": 2000, "learning_rate": 4e-3}}


def catalog() -> dict[str, list[str]]:
    """The names of all that ships with Alula."""
    return {
        "tasks": list(TASKS),
        "airframes": list(PRESETS),
        "interfaces": list(INTERFACES),
        "algos": list(LEARNERS),
        "policies": [f"builtin:{name}" for name in BUNDLED],
    }
