"""What pilots that fly to a goal in a crowd share, and one that flies straight at it."""

from __future__ import annotations

from typing import Annotated, Any, ClassVar, NamedTuple

import jax.numpy as jnp

from alula.core.settings import Settings
from alula.core.spatial import ZERO, Scalar, Vec
from alula.pilots.loops import approach
from alula.pilots.mission.teammate import Situation, Teammate, TeammateSettings

TRUNKS = 4


class Errand(NamedTuple):
    goal: Annotated[Vec, "m, world frame"]
    trunk_x: Annotated[Scalar, "m, world frame: of the nearest trunks"]
    trunk_y: Annotated[Scalar, "m, world frame"]
    trunk_radius: Annotated[Scalar, "m, or 0 where there is none"]
    floor: Annotated[Scalar, "m, world frame"]
    ceiling: Annotated[Scalar, "m, world frame"]

    def trunks_from(self, position: Vec) -> Vec:
        return Vec(self.trunk_x - position.x, self.trunk_y - position.y, 0.0)


class Homing(NamedTuple):
    position: Scalar = 0.5  # of the velocity loop's gain
    brake: Scalar = 3.0  # of the airframe's


class SwarmingSettings(TeammateSettings):
    # With six, inside a large swarm, one that comes head on is seen too late.
    neighbours: int = TeammateSettings.field("neighbours", 14)


class Swarming(Teammate[Errand]):
    settings: ClassVar[type[Settings]] = SwarmingSettings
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
