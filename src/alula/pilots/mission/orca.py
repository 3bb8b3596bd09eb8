"""Optimal reciprocal collision avoidance (van den Berg et al., 2011), for vehicles that lag."""

from __future__ import annotations

from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from alula.core.spatial import UP, Scalar, Vec, at_most, clip, select
from alula.pilots.mission.swarming import Errand, Swarming
from alula.pilots.mission.teammate import Situation
from alula.sensors.shapes import FAR, level

SWEEPS = 6  # over all the half-spaces


class Gains(NamedTuple):
    """As `python -m benchmarks.swarms --tune orca` found them."""

    position: Scalar = 0.431  # as in `Homing`
    brake: Scalar = 3.05
    horizon: Scalar = 1.87  # s, for neighbours
    foresight: Scalar = 0.832  # s, for trunks, floor and ceiling
    escape: Scalar = 0.315  # s in which to get out of a margin
    margin: Scalar = 0.697  # radii, from neighbours
    berth: Scalar = 0.474  # radii, from the scenery
    staleness: Scalar = 0.275  # m/s: more margin for an old packet
    share: Scalar = 1.06  # of the avoiding
    lead: Scalar = 0.248  # s of acceleration that count as velocity already
    swerve: Scalar = 0.136  # to the right, as it is held up: this breaks deadlocks
    overdrive: Scalar = 1.11  # how much harder than needed it asks for a change of velocity
    firmness: Scalar = 4.19  # speed limits: the most by which one half-space may move the velocity


class HalfSpaces(NamedTuple):
    """Velocities with `normal · velocity ≥ least`."""

    normal: Vec
    least: Array


def leaving(offset: Vec, closing: Vec, reach: Scalar, horizon: Scalar, escape: Scalar) -> tuple[Vec, Scalar]:
    """The normal of the nearest face of a velocity obstacle, and how far along it the closing velocity must move."""
    distance = offset.norm(1e-3)
    axis, inside = offset * (1 / distance), distance < reach
    pace = 1 / jnp.where(inside, escape, horizon)
    from_cap, sine = closing - offset * pace, at_most(reach / distance, 0.9999)
    on_cap = inside | (from_cap.dot(axis) < -sine * from_cap.norm())
    aside = lax.stop_gradient(closing.without(axis) + axis.cross(UP) * 1e-3).unit()  # it flips, when head on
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
        return self.safe(situation, self.straight(situation))

    def half_spaces(self, situation: Situation[Errand]) -> tuple[HalfSpaces, HalfSpaces, HalfSpaces]:
        """Of the neighbours, of the trunks, and of floor and ceiling."""
        (_, radius, others, errand), gains, position = situation.briefing, self.gains, situation.position
        velocity, berth = self._soon(situation), radius * (1 + gains.berth)
        closing = velocity - others.velocity - others.acceleration * gains.lead
        reach = radius * (1 + gains.margin) + others.radius + gains.staleness * others.age
        normal, depth = leaving(situation.offsets, closing, reach, gains.horizon, gains.escape)
        crowd = HalfSpaces(normal, jnp.where(others.heard > 0, normal.dot(velocity) + gains.share * depth, -FAR))
        trunks, reach = errand.trunks_from(position), berth + errand.trunk_radius
        normal, depth = leaving(trunks, level(velocity), reach, gains.foresight, gains.escape)
        wood = HalfSpaces(normal, jnp.where(errand.trunk_radius > 0, normal.dot(velocity) + depth, -FAR))
        gaps = jnp.stack([position.z - errand.floor, errand.ceiling - position.z])
        return crowd, wood, HalfSpaces(UP * jnp.array([1.0, -1.0]), (berth - gaps) / gains.foresight)

    def safe(self, situation: Situation[Errand], wanted: Vec) -> Vec:
        velocity, speed, gains = self._soon(situation), situation.briefing.speed, self.gains
        held_up = clip(1 - velocity.dot(wanted) / (wanted.dot(wanted) + 1e-2), 0.0, 1.0)
        spaces = jax.tree.map(lambda *parts: jnp.concatenate(parts), *self.half_spaces(situation))
        wanted += wanted.cross(UP) * (gains.swerve * held_up)
        return velocity + (nearest_allowed(wanted, spaces, speed, gains.firmness * speed) - velocity) * gains.overdrive

    def _soon(self, situation: Situation[Errand]) -> Vec:
        """The velocity that it will have before an order can act."""
        return situation.velocity + situation.acceleration * self.gains.lead
