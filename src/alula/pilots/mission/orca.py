"""Optimal reciprocal collision avoidance (van den Berg et al., 2011), for vehicles that lag."""

from __future__ import annotations

from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from alula.core.spatial import UP, Scalar, Vec, at_least, at_most, clip, select
from alula.pilots.mission.swarming import Errand, Swarming
from alula.pilots.mission.teammate import Situation
from alula.sensors.shapes import level

SWEEPS = 8  # over all the half-spaces


class Gains(NamedTuple):
    """As `python -m benchmarks.swarms --tune swarm` found them."""

    position: Scalar = 0.45  # as in `Homing`
    brake: Scalar = 1.5
    horizon: Scalar = 1.2  # s, for neighbours
    foresight: Scalar = 0.8  # s, for trunks, floor and ceiling
    escape: Scalar = 0.4  # s in which to get out of a margin
    margin: Scalar = 0.7  # radii, from neighbours
    berth: Scalar = 0.5  # radii, from the scenery
    staleness: Scalar = 0.2  # m/s: more margin for an old packet
    share: Scalar = 0.6  # of the avoiding
    lead: Scalar = 0.1  # s of acceleration that count as velocity already
    swerve: Scalar = 0.3  # to the right, as it is held up: this breaks deadlocks
    overdrive: Scalar = 1.5  # how much harder than needed it asks for a change of velocity
    firmness: Scalar = 2.0  # speed limits: the most by which one half-space may move the velocity


class HalfSpaces(NamedTuple):
    """Velocities with `normal · velocity ≥ least`."""

    normal: Vec
    least: Array


def leaving(offset: Vec, closing: Vec, reach: Scalar, horizon: Scalar, escape: Scalar) -> tuple[Vec, Array]:
    """The normal of the nearest face of a velocity obstacle, and how far along it the closing velocity must move."""
    distance = offset.norm(1e-3)
    axis, inside = offset * (1 / distance), distance < reach
    pace = 1 / jnp.where(inside, escape, horizon)
    from_cap, sine = closing - offset * pace, at_most(reach / distance, 0.9999)
    on_cap = inside | (from_cap.dot(axis) < -sine * from_cap.norm())
    aside = (closing.without(axis) + axis.cross(UP) * 1e-3).unit()
    side = aside * jnp.sqrt(1 - sine * sine) - axis * sine
    return select(on_cap, (from_cap.unit(), reach * pace - from_cap.norm()), (side, -closing.dot(side)))


def nearest_allowed(wanted: Vec, spaces: HalfSpaces, speed: Scalar, most: Scalar) -> Vec:
    """By Dykstra's projections. None moves it by more than `most`, so half-spaces that clash share the shortfall."""

    def project(velocity: Vec, inputs: tuple[HalfSpaces, Array]) -> tuple[Vec, Array]:
        (normal, least), before = inputs
        push = clip(before + least - normal.dot(velocity), 0.0, most)
        return velocity + normal * (push - before), push

    def sweep(carry: tuple[Vec, Vec, Array], _: None) -> tuple[tuple[Vec, Vec, Array], None]:
        velocity, excess, pushes = carry
        within = (velocity + excess).limit(speed)
        moved, pushes = lax.scan(project, within, (spaces, pushes))
        return (moved, velocity + excess - within, pushes), None

    return lax.scan(sweep, (wanted, wanted * 0.0, jnp.zeros_like(spaces.least)), length=SWEEPS)[0][0]


class Orca(Swarming):
    """The velocity nearest the straight one that is safe for a while, if each neighbour does its share."""

    untuned: ClassVar[Any] = Gains()

    def steer(self, situation: Situation[Errand], wish: Vec) -> Vec:
        (speed, radius, others, errand), gains, position = situation.briefing, self.gains, situation.position
        velocity, straight = situation.velocity + situation.acceleration * gains.lead, self.straight(situation)
        closing = velocity - others.velocity - others.acceleration * gains.lead
        reach = radius * (1 + gains.margin) + others.radius + gains.staleness * others.age
        normal, depth = leaving(situation.offsets, closing, reach, gains.horizon, gains.escape)
        crowd = HalfSpaces(normal, jnp.where(others.heard > 0, normal.dot(velocity) + gains.share * depth, -jnp.inf))

        berth = radius * (1 + gains.berth)
        normal, depth = leaving(
            errand.trunks_from(position), level(velocity), berth + errand.trunk_radius, gains.foresight, gains.escape
        )
        wood = HalfSpaces(normal, jnp.where(errand.trunk_radius > 0, normal.dot(velocity) + depth, -jnp.inf))
        gaps = jnp.stack([position.z - errand.floor, errand.ceiling - position.z])
        room = HalfSpaces(UP * jnp.array([1.0, -1.0]), (berth - gaps) / gains.foresight)

        held_up = at_least(1 - velocity.dot(straight) / (straight.dot(straight) + 1e-6), 0.0)
        wanted = straight + straight.cross(UP) * (gains.swerve * at_most(held_up, 1.0))
        spaces = jax.tree.map(lambda *parts: jnp.concatenate(parts), crowd, wood, room)
        safe = nearest_allowed(wanted, spaces, speed, gains.firmness * speed)
        return velocity + (safe - velocity) * gains.overdrive
