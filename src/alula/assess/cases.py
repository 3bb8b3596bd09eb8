"""What the flight check flies."""

import numpy as np

from alula.airframes.schema import GRAVITY
from alula.assess.flights import Trial
from alula.physics.variation import Change
from alula.tasks.control.cases import Case, most_payload
from alula.tasks.control.fault import Fault
from alula.tasks.control.pose import SPARE_LATENCY, Pose

JUMP, SPIN, WAIT, LONG_HOVER = 10.0, 3.0, 3.0, 60.0  # m, rad/s, s, s
SIDE_FORCE, WIND = 0.1, 4.0  # over weight, m/s
NUDGE = Case(least=1.0, distance=1.0, turn=1.0)
MARGIN_EPISODES = 2  # at each level
ON_THE_GROUND = ("take-off", "landing")


def time_allowed(task: Pose) -> float:
    return round(task.handling.time_allowed(JUMP, np.pi, SPIN), 1)


def check_trials(task: Pose, tilt: float) -> dict[str, Trial]:
    """The cases that apply to this airframe. Each starts with fresh memory, on a randomized vehicle."""
    seconds, payload = time_allowed(task), most_payload(task.handling, 0.15)
    if isinstance(task, Fault):
        return {
            "hover": Trial(Case(), seconds),
            "tracking": Trial(Case(motion=0.5), seconds),
            "wind": Trial(Case(least=1.0, force=SIDE_FORCE, wind=_wind(task)), seconds),
            "latency": Trial(Case(change=Change(latency=0.01)), seconds),
        }
    # A vehicle on the ground cannot follow a drifting estimate.
    slope = Case(height=0.0, slope=np.radians(10), turn=0.5, drift=0.0)
    trials = {
        "jump": Trial(Case(least=1.0, distance=JUMP, turn=np.pi), seconds),
        "pose": Trial(Case(distance=1.0, turn=np.pi, pose=tilt), seconds),
        "throw": Trial(Case(tilt=np.pi / 2, speed=3.0, spin=SPIN, turn=np.pi, idle=1.0), seconds),
        "tracking": Trial(Case(motion=1.0), seconds),
        "wind": Trial(Case(least=1.0, force=SIDE_FORCE, wind=_wind(task)), seconds),
        "payload": Trial(NUDGE._replace(payload=payload, spread=0.5), seconds),
        "battery": Trial(Case(motion=0.5, drain=0.8 * seconds), seconds),
        "latency": Trial(NUDGE._replace(change=Change(latency=0.01)), seconds),
        "take-off": Trial(slope._replace(wait=WAIT, rise=1.0, below=0.3), WAIT + seconds),
        "landing": Trial(Case(height=1.0, wait=1.0, rise=-1.3, climb=-0.5, drift=0.0), seconds),
        "engage": Trial(Case(distance=1.0, tilt=0.5, speed=2.0, spin=1.0, idle=0.2), seconds),
        "glitch": Trial(Case(glitch=1.0), seconds),
        "hover": Trial(Case(), LONG_HOVER),
    }
    absent = {"pose": task.handling.reach is None, "battery": task.vehicle.battery is None}
    absent |= dict.fromkeys(ON_THE_GROUND, task.airborne)
    return {name: trial for name, trial in trials.items() if not absent.get(name)}


def _wind(task: Pose) -> float:
    """Less for a tilt-rotor whose joints could not hold it level in more."""
    reach, drag = task.handling.reach, task.handling.drag
    if reach is None or not drag:
        return WIND
    # Gusts and randomization can all but double the drag.
    return float(np.clip((np.tan(min(reach, 1.0)) - SIDE_FORCE) * GRAVITY / (2 * drag), 0, WIND))


def margin_levels(task: Pose) -> dict[tuple[str, str], np.ndarray]:
    """For each parameter and direction, ever larger changes: factors, or seconds of latency."""
    near, far = (np.array([1.1, 1.2, 1.35, 1.5, 1.75, 2, 2.5, 3, 4]), np.array([1.25, 1.5, 1.75, 2, 2.5, 3, 4, 6, 8]))
    levels = {}
    for name, factors in {"mass": near, "thrust": near, "inertia": far, "torque": far}.items():
        levels[name, "lowest"], levels[name, "highest"] = 1 / factors, factors
    levels["rotor_lag", "lowest"], levels["rotor_lag", "highest"] = 1 / far, far
    if task.vehicle.servo:
        levels["servo_lag", "highest"] = far
    if task.vehicle.aero:
        levels["drag", "highest"] = far
    levels["latency", "highest"] = np.linspace(0.1, 1, 10) * SPARE_LATENCY
    return levels


def margin_trial(task: Pose, name: str, level: float) -> Trial:
    return Trial(NUDGE._replace(spread=0.0, change=Change(**{name: level})), time_allowed(task))
