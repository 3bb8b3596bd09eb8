"""One leg of a survey, flown in the full model and judged each second."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from alula.core.spatial import Scalar
from alula.pilots.mission.smoothing import Waypoints, smooth
from alula.tasks.mission.routes.aircraft import CLIMB, Aircraft, Aloft, Build
from alula.tasks.mission.survey.hazards import Hazards
from alula.tasks.mission.survey.routing import ground_speed

MARKS = 48  # kept of a leg, for its replay


class Leg(NamedTuple):
    """As it turned out."""

    seconds: Scalar
    level: Scalar
    entered: Array  # a hazard
    strayed: Array
    aloft: Aloft | None = None
    trail: Array | None = None  # marks of time, east, north, height and level


def waypoints(points: Array, nodes: Array, wind: Array, airspeed: Scalar, height: Scalar, dwell: Scalar) -> Waypoints:
    """Through these nodes: from the ground if they start at home, and to the ground if they end there."""
    nodes = jnp.pad(nodes, 1, "edge")
    flat, ends = points[nodes], np.array([0, -1])
    heights = jnp.full(len(nodes), height).at[ends].multiply(nodes[ends] > 0)
    speeds = ground_speed((flat - jnp.roll(flat, 1, 0)).T, wind, airspeed)
    waits = jnp.zeros(len(nodes)).at[-1].set(dwell * (nodes[-1] > 0))
    return Waypoints(jnp.column_stack([flat, heights]), speeds.at[np.array([1, -1])].set(CLIMB), waits)


def fly_leg(
    aircraft: Aircraft, build: Build, hazards: Hazards, aloft: Aloft, route: Waypoints, begins: Scalar, flies: Array
) -> Leg:
    """It stops at the first failure."""
    path = smooth(route, aircraft.limits)
    duration = flies * jnp.ceil(path.duration)

    def going(leg: Leg) -> Array:
        return (leg.seconds < duration) & (leg.level > 0) & ~leg.entered & ~leg.strayed

    def second(leg: Leg) -> Leg:
        assert leg.aloft and leg.trail is not None
        (after, miss), seconds = aircraft.follow(build, leg.aloft, path, leg.seconds), leg.seconds + 1
        gap = hazards.at(begins + seconds).gap(leg.aloft.position[:2], after.position[:2])
        to_come = np.arange(1, MARKS + 1)[:, None] >= MARKS * seconds / duration
        trail = jnp.where(to_come, at_rest(after, begins + seconds), leg.trail)
        return Leg(seconds, after.level, gap <= 0, miss > aircraft.leeway, after, trail)

    no = jnp.array(False)
    return lax.while_loop(going, second, Leg(0.0, aloft.level, no, no, aloft, at_rest(aloft, begins)))


def at_rest(aloft: Aloft, time: Scalar) -> Array:
    """A trail that goes nowhere."""
    return jnp.tile(jnp.array([time, *aloft.position, aloft.level]), (MARKS, 1))
