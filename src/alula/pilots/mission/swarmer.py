"""A network that flies to a goal in a crowd, with ORCA as its shield."""

from __future__ import annotations

from typing import Any, ClassVar

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from alula.core.settings import Settings
from alula.core.spatial import Scalar, Vec
from alula.pilots.mission.axes import Axes
from alula.pilots.mission.orca import HalfSpaces, Orca
from alula.pilots.mission.swarming import Errand, SwarmingSettings
from alula.pilots.mission.teammate import Features, LearnedSettings, Situation

PAST_SHIELD = 0.25  # of the network's change, which is added again after the shield


class SwarmerSettings(SwarmingSettings, LearnedSettings):
    shield: bool = True
    """Its velocity passes through ORCA, whose gains are learned with the network."""


class Swarmer(Orca):
    """It adds to the straight velocity. It sees and acts in axes that point at the goal."""

    settings: ClassVar[type[Settings]] = SwarmerSettings
    training: ClassVar[dict[str, dict[str, Any]]] = {
        "apg": {"updates": 800, "horizon": 20, "worlds": 32, "learning_rate": 2e-3, "outlier": 4.0}
    }

    shield: bool = eqx.field(static=True, default=True)

    def features(self, situation: Situation[Errand]) -> Features:
        (speed, radius, others, errand), position, seen = situation.briefing, situation.position, _ahead(situation).own
        (crowd, wood, room), straight = self.half_spaces(situation), self.straight(situation)

        def breaches(spaces: HalfSpaces) -> list[Array]:
            return [jnp.tanh(2 * (spaces.least - spaces.normal.dot(v)) / speed) for v in (straight, situation.velocity)]

        def thing(there: Array, offset: Vec, reach: Scalar, spaces: HalfSpaces) -> list[Scalar]:
            distance = offset.norm(0.05)
            place = [*seen(offset) * (1 / distance), jnp.exp(1 - distance / reach), jnp.tanh(0.2 * distance / reach)]
            return [there, *place, *seen(spaces.normal), *breaches(spaces)]

        miss = seen(errand.goal - position)
        own = [jnp.tanh(miss.x / (2 * speed)), jnp.tanh(2 * miss.x / speed), jnp.tanh(miss.z), *breaches(room)[1]]
        own += [*seen(situation.velocity) * (1 / speed), *seen(situation.acceleration) * 0.25]
        own += [*seen(situation.holding.acceleration) * 0.25]
        neighbours = [*thing(others.heard, situation.offsets, radius + others.radius, crowd), 3 * others.age]
        neighbours += [*seen(others.velocity) * (1 / speed), *seen(others.acceleration) * 0.25]
        neighbours += self.messages_heard(others)
        standing = jnp.where(errand.trunk_radius > 0, 1.0, 0.0)
        trunks = thing(standing, errand.trunks_from(position), radius + errand.trunk_radius, wood)
        return Features(own, [neighbours, trunks])

    def steer(self, situation: Situation[Errand], wish: Vec) -> Vec:
        change = _ahead(situation).world(wish * Vec(1.0, 1.0, 0.5)) * situation.briefing.speed
        wanted = self.straight(situation) + change
        return self.safe(situation, wanted) + change * PAST_SHIELD if self.shield else wanted


def _ahead(situation: Situation[Errand]) -> Axes:
    return Axes.along(situation.briefing.mission.goal - situation.position)
