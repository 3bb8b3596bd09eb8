"""Kinds of episode. Training and the flight check draw theirs from the same description."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from alula.airframes.schema import GRAVITY
from alula.core.batch import tabled
from alula.core.chance import Dice
from alula.core.spatial import LEVEL, UP, Quat, Scalar, Vec, at_most, select
from alula.physics.body import Body
from alula.physics.ground import Ground
from alula.physics.variation import Change
from alula.physics.vehicle import Vehicle
from alula.pilots.handling import Handling
from alula.tasks.control.path import Path

CRUISE_HEIGHT = 40.0  # m: room to recover from any throw
TRAINING_JITTER = 0.02  # s
TOP_PACE = 2.0  # rad/s, round a figure-eight of at most 2 × 1 m


class Case(NamedTuple):
    """The bounds within which an episode is drawn. By default it is a hover in still air."""

    least: Scalar = 0.0  # the smallest share of `distance`, `turn`, `force` and `payload` that is drawn
    distance: Scalar = 0.0  # m from the setpoint
    turn: Scalar = 0.0  # rad from its heading
    pose: Scalar = 0.0  # rad of tilt in the setpoint, if the frame can hold it
    tilt: Scalar = 0.0  # rad at the start
    speed: Scalar = 0.0  # m/s at the start
    spin: Scalar = 0.0  # rad/s at the start
    idle: Scalar = 0.0  # how far the rotors start below hover, as a share
    motion: Scalar = 0.0  # 1 for the briskest path that the frame is asked to follow
    improvise: Scalar = 0.0  # 0 for a figure-eight, 1 for sines at random
    force: Scalar = 0.0  # steady and level, over weight
    wind: Scalar = 0.0  # m/s, with its gusts
    payload: Scalar = 0.0  # over mass
    drain: Scalar = 0.0  # s in which the battery goes from full to empty; at 0 it starts anywhere between
    jitter: Scalar = 0.0  # s of further latency, at most
    height: Scalar = CRUISE_HEIGHT  # of the feet; 0 starts on the ground
    slope: Scalar = 0.0  # rad
    wait: Scalar = 0.0  # s
    rise: Scalar = 0.0  # m that the setpoint moves up after the wait
    climb: Scalar = 0.0  # m/s at which it does; 0 for a jump
    glitch: Scalar = 0.0  # 1 for jumps in the estimate
    drift: Scalar = 1.0  # 0 holds the estimate's bias still
    below: Scalar = 0.0  # m by which the setpoint is lowered, under an estimate with bias
    spread: Scalar = 1.0  # share of the randomization that applies
    chance: Scalar = 1.0  # times that of each condition that is on
    later: Scalar = 0.0  # s added to their onsets
    change: Change = Change()


def most_payload(handling: Handling, wanted: float) -> float:
    """No more than uses half of the spare thrust."""
    return min(wanted, 0.5 * float(handling.spare) / GRAVITY)


def draw_ground(case: Case, dice: Dice) -> tuple[Ground, Quat]:
    """The ground, and the turn from level that lays a vehicle on it."""
    lie = Quat.about(dice.bearing(), case.slope)
    return Ground(lie.rotate(UP)), lie


def draw_path(case: Case, handling: Handling, vehicle: Vehicle, ground: Ground, dice: Dice) -> Path:
    # Slow frames get slower paths, and weak ones smaller.
    pace = at_most(TOP_PACE, 0.085 / handling.delay)
    size = case.motion * at_most(0.65 * handling.brake / (2 * pace * pace), 1.0)
    at_random = case.improvise > 0
    paces = select(at_random, (dice.cube() * 0.7 + Vec(1.5, 1.5, 1.5)) * pace, Vec(1.0, 2.0, 2.0) * pace)
    shape = select(at_random, dice.cube() * Vec(0.7, 0.7, 0.3), Vec(dice.sign(), 0.5 * dice.sign(), 0.15))
    attitude, axis = Quat.about(UP, dice.uniform(-np.pi, np.pi)), UP
    if handling.reach is not None:
        # Uniform over the cap of directions. The edge of a limited reach is left for feedback.
        steepest = at_most(case.pose, jnp.where(handling.reach < 3.14, 0.75 * handling.reach, np.pi))
        tilt = jnp.arccos(dice.uniform(jnp.cos(steepest), 1.0))
        attitude = attitude @ Quat.about(dice.bearing(), tilt)
        axis = (dice.bearing() * at_most(0.5 * handling.reach, 1.0)).raised(1.0).unit()
    swing = case.motion * dice.uniform() * at_most(0.3 * handling.yaw_brake / (pace * pace), 0.4)
    gear = vehicle.gear
    centre = (ground.normal * (gear.height - gear.sink(vehicle.inertia, vehicle.dt))).raised(case.height)
    return Path(centre, shape * size, paces, case.wait, case.rise, case.climb, attitude, axis, swing)


def draw_body(case: Case, path: Path, handling: Handling, lie: Quat, dice: Dice) -> Body:
    """A start that lies upright, but for the case's tilt, and moves with the path."""
    start = path.at(0.0)

    def share() -> Array:
        return dice.uniform(case.least, 1.0)

    def up_to(most: Scalar) -> Array:
        return most * jnp.sqrt(dice.uniform(0.0, 1.0))

    heading = LEVEL.heading_to(path.attitude) + case.turn * share() * dice.sign()
    attitude = lie @ Quat.about(dice.bearing(), up_to(case.tilt)) @ Quat.about(UP, heading)
    if handling.mount:
        attitude = select(case.height > 0, attitude @ handling.mount.inverse(), attitude)
    return Body(
        position=path.centre + dice.direction() * (case.distance * share()),
        velocity=start.velocity + dice.direction() * up_to(case.speed),
        attitude=attitude,
        rates=dice.direction() * up_to(case.spin),
    )


def training_cases(handling: Handling) -> Case:
    """A row for each equally likely kind of episode."""
    calm = Case(force=0.15, wind=5.0, payload=most_payload(handling, 0.15), jitter=TRAINING_JITTER, pose=0.5)
    near = calm._replace(distance=0.5, turn=0.5, tilt=0.4, speed=0.7, spin=0.7, idle=0.3, pose=1.2)
    moving = calm._replace(motion=1.2, improvise=1.0)
    jump = near._replace(distance=8.0, turn=np.pi)
    throw = near._replace(tilt=1.8, speed=3.5, spin=3.5, idle=1.0, turn=np.pi)
    level = [calm._replace(pose=0.0), near, moving, moving._replace(pose=0.0), jump, throw]
    cases = level + [case._replace(pose=np.pi) for case in (calm, near, moving, moving)]
    return tabled(*cases)
