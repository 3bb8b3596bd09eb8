"""The names that a recipe may use, and the learners' defaults for each interface."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from alula.airframes.files import PRESETS
from alula.assess.in_bluesky import judge_in_bluesky
from alula.assess.wings import in_pyfly
from alula.core.task import Task
from alula.learn.apg import Apg
from alula.learn.distill import Distill
from alula.learn.dqn import Dqn
from alula.learn.es import Es
from alula.learn.learner import Learner
from alula.learn.maddpg import Maddpg
from alula.learn.ppo import Mappo, Ppo
from alula.learn.psro import Psro
from alula.learn.qmix import Qmix
from alula.learn.sac import Sac
from alula.learn.td3 import Td3
from alula.pilots.adaptive import Adaptive
from alula.pilots.commanding import Attitude, Rates, Velocity
from alula.pilots.direct import Direct
from alula.pilots.mission.covering import Coverer, Lloyd
from alula.pilots.mission.dispatch import Dispatch
from alula.pilots.mission.following import Consensus
from alula.pilots.mission.orca import Orca
from alula.pilots.mission.relaying import Follower, Relay
from alula.pilots.mission.swarmer import Swarmer
from alula.pilots.mission.tagging import Tagger
from alula.pilots.motors import Motors
from alula.pilots.perception.acrobat import Acrobat
from alula.pilots.perception.governing import Governing
from alula.pilots.perception.landing import Funnel, Lander
from alula.pilots.perception.race.racing import Racing, SightedRacing
from alula.pilots.perception.steering import EndToEnd, Features, Foresight
from alula.pilots.perception.threader import Threader
from alula.pilots.pid import Pid
from alula.pilots.pilot import Interface
from alula.pilots.raptor import Raptor
from alula.pilots.residual import Residual
from alula.pilots.scheduled import Scheduled
from alula.pilots.screened import Screened
from alula.pilots.tolerant import Tolerant
from alula.pilots.wings.converting import Blend, Converter
from alula.pilots.wings.holding import Stabilizer, WingPid
from alula.tasks.control.adapt import Adapt
from alula.tasks.control.fault import Fault
from alula.tasks.control.pose import Pose
from alula.tasks.control.reach import Reach
from alula.tasks.judged import Findings, Trial
from alula.tasks.mission.cover import Cover
from alula.tasks.mission.formation import Formation
from alula.tasks.mission.pursuit import Pursuit
from alula.tasks.mission.survey import Survey
from alula.tasks.mission.swarm import Swarm
from alula.tasks.operations.engines.task import Engines
from alula.tasks.operations.flow.task import Flow
from alula.tasks.operations.gdp.task import Gdp
from alula.tasks.operations.maintenance.task import Maintenance
from alula.tasks.operations.revenue.task import Revenue
from alula.tasks.operations.route.task import Route
from alula.tasks.perception.aerobatics import Aerobatics
from alula.tasks.perception.gap import Gap
from alula.tasks.perception.governor import Governor
from alula.tasks.perception.land import Land
from alula.tasks.perception.navigate import Navigate
from alula.tasks.perception.race import Race
from alula.tasks.traffic.encounter import Encounter
from alula.tasks.traffic.separation import Separation
from alula.tasks.wings.attitude import Attitude as AttitudeTask
from alula.tasks.wings.transition import Transition

TASKS: dict[str, type[Task]] = {
    "pose": Pose,
    "reach": Reach,
    "adapt": Adapt,
    "fault": Fault,
    "navigate": Navigate,
    "governor": Governor,
    "race": Race,
    "gap": Gap,
    "aerobatics": Aerobatics,
    "land": Land,
    "attitude": AttitudeTask,
    "transition": Transition,
    "survey": Survey,
    "swarm": Swarm,
    "pursuit": Pursuit,
    "formation": Formation,
    "cover": Cover,
    "encounter": Encounter,
    "separation": Separation,
    "revenue": Revenue,
    "maintenance": Maintenance,
    "engines": Engines,
    "flow": Flow,
    "gdp": Gdp,
    "route": Route,
}
# From the shallowest reach into the control loop to the deepest.
INTERFACES: dict[str, type[Interface]] = {
    "pid": Pid,
    "gains": Scheduled,
    "residual": Residual,
    "screened": Screened,
    "tolerant": Tolerant,
    "velocity": Velocity,
    "attitude": Attitude,
    "rates": Rates,
    "motors": Motors,
    "direct": Direct,
    "adaptive": Adaptive,
    "px4-raptor": Raptor,
    "end-to-end": EndToEnd,
    "features": Features,
    "world-model": Foresight,
    "speed-limit": Governing,
    "line": Racing,
    "corners": SightedRacing,
    "threader": Threader,
    "acrobat": Acrobat,
    "lander": Lander,
    "funnel": Funnel,
    "stabilizer": Stabilizer,
    "wing-pid": WingPid,
    "converter": Converter,
    "blend": Blend,
    "dispatch": Dispatch,
    "swarmer": Swarmer,
    "tagger": Tagger,
    "orca": Orca,
    "follower": Follower,
    "relay": Relay,
    "consensus": Consensus,
    "coverer": Coverer,
    "lloyd": Lloyd,
}
LEARNERS: dict[str, type[Learner]] = {"apg": Apg, "ppo": Ppo, "sac": Sac, "td3": Td3, "dqn": Dqn, "distill": Distill}
LEARNERS |= {"mappo": Mappo, "maddpg": Maddpg, "qmix": Qmix, "psro": Psro, "es": Es}
# Outside simulators of one task each. Those of the control tasks are in `assess.venues`.
OWN_SIMULATORS: dict[str, tuple[type[Task], Callable[[Any, Trial], Findings]]] = {
    "pyfly": (AttitudeTask, in_pyfly),
    "bluesky": (Separation, judge_in_bluesky),
}
BUNDLED = {path.name: path for path in sorted((Path(__file__).parent / "bundled").glob("*"))}

# Found by a search on the Crazyflie through `motors`, with seeds from 100 to 103.
_REPLAY = {"updates": 700, "worlds": 128, "replay": 260_000, "discount": 0.965}
_FLIGHT: dict[str, dict[str, Any]] = {
    "ppo": {"updates": 600, "worlds": 480, "epochs": 2, "minibatches": 8, "learning_rate": 6e-3, "discount": 0.973}
    | {"trace": 0.945, "clip": 0.28, "entropy": 0.12, "spread": 0.43},
    "sac": _REPLAY | {"learning_rate": 6e-3, "lookahead": 10, "following": 0.05, "entropy": -0.4},
    "td3": _REPLAY | {"learning_rate": 7e-3, "lookahead": 6, "following": 0.1, "smoothing": 0.05},
    "distill": {"updates": 1000},
}

_COMMANDING = ("velocity", "attitude", "rates")

# By interface and learner, where they differ from the learner's own. A subclass of an interface inherits them.
LEARNER_DEFAULTS: dict[tuple[str, str], dict[str, Any]] = {
    ("motors", "apg"): {"updates": 2000, "learning_rate": 4e-3},
    ("direct", "ppo"): {"updates": 2500, "worlds": 960, "epochs": 1, "minibatches": 16, "learning_rate": 2e-3}
    | {"discount": 0.979, "trace": 0.9, "clip": 0.28, "entropy": 0.02, "spread": 0.2},
    ("adaptive", "apg"): {
        "updates": 1500,
        "horizon": 100,
        "worlds": 128,
        "learning_rate": 5e-3,
        "teacher": "geometric",
    },
    # Its clipped inputs hide a dive, whose cost shows only in a longer window. From 2.5e-2 training can collapse.
    ("px4-raptor", "apg"): {"updates": 3500, "horizon": 160, "learning_rate": 1.5e-2},
    ("screened", "distill"): {"updates": 1500},
    **{(interface, "apg"): {"updates": 300} for interface in _COMMANDING},
    **{
        (interface, name): settings
        for interface in ("residual", "motors", "gains", *_COMMANDING)
        for name, settings in _FLIGHT.items()
    },
}
GPU_DEFAULTS: dict[tuple[str, str], dict[str, Any]] = {
    (interface, "ppo"): {"worlds": 65_536, "epochs": 1, "minibatches": 16, "updates": 1500}
    | {"learning_rate": 3e-3, "discount": 0.98, "entropy": 0.05}
    for interface in ("residual", "motors")
}


def catalog() -> dict[str, list[str]]:
    """The names of all that ships with Alula."""
    return {
        "tasks": list(TASKS),
        "airframes": list(PRESETS),
        "interfaces": list(INTERFACES),
        "algos": list(LEARNERS),
        "policies": [f"builtin:{name}" for name in BUNDLED],
    }
