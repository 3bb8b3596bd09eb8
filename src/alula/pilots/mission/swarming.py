"""Pilots that fly to a goal in a crowd: straight at it, or as a network bends that course."""

from __future__ import annotations

from typing import Annotated, Any, ClassVar, NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from alula.core.settings import Settings
from alula.core.spatial import ZERO, Scalar, Vec
from alula.pilots.loops import approach
from alula.pilots.mission.teammate import Features, LearnedSettings, Situation, Teammate
from alula.sensors.shapes import level

TRUNKS = 4


class Errand(NamedTuple):
    goal: Annotated[Vec, "m, world frame"]
    trunk_x: Annotated[Array, "m, world frame: of the nearest trunks"]
    trunk_y: Annotated[Array, "m, world frame"]
    trunk_radius: Annotated[Array, "m, or 0 where there is none"]
    floor: Annotated[Scalar, "m, world frame"]
    ceiling: Annotated[Scalar, "m, world frame"]

    def trunks_from(self, position: Vec) -> Vec:
        return Vec(self.trunk_x - position.x, self.trunk_y - position.y, 0.0)


class Homing(NamedTuple):
    position: Scalar = 0.45  # of the velocity loop's gain
    brake: Scalar = 1.5  # of the airframe's


class Swarming(Teammate[Errand]):
    untuned: ClassVar[Any] = Homing()

    def blank_mission(self) -> Errand:
        return Errand(ZERO, jnp.zeros(TRUNKS), jnp.zeros(TRUNKS), jnp.zeros(TRUNKS), 0.0, 1.0)

    def straight(self, situation: Situation[Errand]) -> Vec:
        """The velocity at which to close on the goal, if nothing is in the way."""
        miss, gains = situation.briefing.mission.goal - situation.position, self.gains
        pace = approach(miss.norm(1e-3), gains.position * self.loop.gain, gains.brake * self.loop.handling.brake)
        return (miss * pace).limit(situation.briefing.speed)


class Straight(Swarming):
    """It heeds nothing, and so shows how crowded the air is."""

    def steer(self, situation: Situation[Errand], wish: Vec) -> Vec:
        return self.straight(situation)


class Swarmer(Swarming):
    """A network adds to the straight velocity. It sees and acts in axes that point at the goal."""

    settings: ClassVar[type[Settings]] = LearnedSettings
    training: ClassVar[dict[str, dict[str, Any]]] = {
        "apg": {"updates": 2000, "horizon": 25, "worlds": 64, "learning_rate": 4e-3, "outlier": 20.0}
    }

    def features(self, situation: Situation[Errand]) -> Features:
        speed, radius, others, errand = situation.briefing
        position, velocity, ahead = situation.position, situation.velocity, _ahead(situation)

        def seen(vector: Vec) -> Vec:
            return Vec(ahead.dot(vector), ahead.cross(vector).z, vector.z)

        def thing(offset: Vec, relative: Vec, reach: Scalar) -> list[Scalar]:
            """Where it is, and where it will be when the two pass."""
            distance = offset.norm(0.05)
            soon = jnp.clip(-offset.dot(relative) / (relative.dot(relative) + 0.1 * speed**2), 0.0, 2.0)
            miss = ((offset + relative * soon) * (1 / reach)).limit(2.0)
            gap = (distance - reach) / reach
            return [*seen(offset) * (1 / distance), 0.25 * gap, jnp.exp(-gap), *seen(miss) * 0.7, soon]

        miss, relative = seen(errand.goal - position), others.velocity - velocity
        own = [jnp.tanh(miss.x / (2 * speed)), jnp.tanh(2 * miss.x / speed), jnp.tanh(miss.z)]
        own += [*seen(velocity) * (1 / speed), *seen(situation.acceleration) * 0.25]
        own += [
            2 - 2 * jnp.tanh(gap / (4 * radius)) for gap in (position.z - errand.floor, errand.ceiling - position.z)
        ]
        neighbours = [others.heard, *thing(situation.offsets, relative, radius + others.radius), 3 * others.age]
        neighbours += [*seen(others.velocity) * (1 / speed), *seen(others.acceleration) * 0.25]
        trunks = thing(errand.trunks_from(position), -level(velocity), radius + errand.trunk_radius)
        there = jnp.where(errand.trunk_radius > 0, 1.0, 0.0)
        said = () if others.message is None else others.message
        return Features(own, [[*neighbours, *said], [there, *trunks, errand.trunk_radius / radius]])

    def steer(self, situation: Situation[Errand], wish: Vec) -> Vec:
        ahead = _ahead(situation)
        change = Vec(ahead.x * wish.x - ahead.y * wish.y, ahead.y * wish.x + ahead.x * wish.y, 0.5 * wish.z)
        return self.straight(situation) + change * (situation.briefing.speed * (1.0 if self.moves else 2.0))


def _ahead(situation: Situation[Errand]) -> Vec:
    """The level direction of the goal. It spins as the goal is passed, so no gradient goes through it."""
    miss = lax.stop_gradient(situation.briefing.mission.goal - situation.position)
    return level(Vec(miss.x + 1e-4, miss.y, 0.0).unit())
