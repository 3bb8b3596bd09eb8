"""The names that a recipe may use, and the learners' defaults for each interface."""

from pathlib import Path
from typing import Any

from alula.airframes.files import PRESETS
from alula.core.task import Task
from alula.learn.apg import Apg
from alula.learn.distill import Distill
from alula.learn.dqn import Dqn
from alula.learn.learner import Learner
from alula.learn.ppo import Ppo
from alula.learn.sac import Sac
from alula.learn.td3 import Td3
from alula.pilots.motors import Motors
from alula.pilots.pilot import Interface
from alula.pilots.residual import Residual
from alula.tasks.control.pose import Pose

TASKS: dict[str, type[Task]] = {"pose": Pose}
INTERFACES: dict[str, type[Interface]] = {"residual": Residual, "motors": Motors}
LEARNERS: dict[str, type[Learner]] = {"apg": Apg, "ppo": Ppo, "sac": Sac, "td3": Td3, "dqn": Dqn, "distill": Distill}
BUNDLED = {path.name: path for path in sorted((Path(__file__).parent / "bundled").glob("*"))}

# By interface and learner, where they differ from the learner's own. A subclass of an interface inherits them.
LEARNER_DEFAULTS: dict[tuple[str, str], dict[str, Any]] = {
    ("motors", "apg"): {"updates": 2000, "learning_rate": 4e-3},
}
GPU_DEFAULTS: dict[tuple[str, str], dict[str, Any]] = {}


def catalog() -> dict[str, list[str]]:
    """The names of all that ships with Alula."""
    return {
        "tasks": list(TASKS),
        "airframes": list(PRESETS),
        "interfaces": list(INTERFACES),
        "algos": list(LEARNERS),
        "policies": [f"builtin:{name}" for name in BUNDLED],
    }
