"""The pilot of a game of tag, on either side: a classical law, and a network that bends it."""

from __future__ import annotations

from typing import Annotated, Any, ClassVar, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from pydantic import Field

from alula.core.policy import Policy
from alula.core.settings import Settings
from alula.core.spatial import ZERO, Scalar, Vec, at_least, at_most, select
from alula.networks.mlp import MLP
from alula.networks.pool import COIN, Versus
from alula.pilots.loops import approach
from alula.pilots.mission.teammate import Features, Situation, Teammate, TeammateSettings

NAVIGATION = 4.0  # the constant of proportional navigation
ALONG, ACROSS, SIGHTED = 3, 4, 9  # where in an observation


class Role(NamedTuple):
    side: Annotated[Scalar, "0 for a pursuer, 1 for an evader"]
    coin: Annotated[Scalar, "from 0 to 1: draw it at random for each game, the same for a whole side, and hold it"]
    clock: Annotated[Scalar, "the share of the game's time that has passed"]
    centre: Annotated[Vec, "m, world frame: of the field, which evaders cross along x"]
    extent: Annotated[Vec, "m from the centre to the field's edges"]
    foes: Annotated[Array, "1 for each neighbour on the other side, or 0"]


class Other(NamedTuple):
    there: Scalar
    offset: Vec
    velocity: Vec


class TaggerSettings(TeammateSettings):
    neighbours: int = TeammateSettings.field("neighbours", 4)
    width: int = Field(16, ge=1, le=512)
    """Units in each of two hidden layers."""


class Tagger(Teammate[Role]):
    """With no wish an evader runs straight, and a pursuer waits, then closes in by proportional navigation."""

    settings: ClassVar[type[Settings]] = TaggerSettings
    training: ClassVar[dict[str, dict[str, Any]]] = {
        "psro": {"rounds": 16, "updates": 1600, "worlds": 32, "horizon": 60, "learning_rate": 1e-2, "matches": 256}
        | {"breadth": 0.25, "unproven": 3}
    }

    def blank_mission(self) -> Role:
        return Role(0.0, 0.0, 0.0, ZERO, Vec(1.0, 1.0, 1.0), jnp.zeros(self.neighbours))

    def policy(self, rng: np.random.Generator) -> Policy:
        """A network for each side. In a shared one, the side that is near a tag would drown the other's gradient."""
        sizes = self.observation_size(), self.width, self.width, self.action_size
        return Policy(Versus(*(Policy(MLP(sizes, rng, self.continuous)) for _ in range(2))))

    def features(self, situation: Situation[Role]) -> Features:
        (speed, _, _, role), pace = situation.briefing, 1 / situation.briefing.speed
        place = (situation.position - role.centre) * role.extent.map(lambda half: 1 / half)
        own = [role.side, role.coin, 2 * role.clock - 1, *place, *situation.velocity * pace]
        for there, offset, velocity in (_nearest(situation, role.foes), _nearest(situation, 1 - role.foes)):
            own += [there, *offset * (1.5 / speed), *velocity * pace]
        return Features([*own, *situation.acceleration * 0.2], [])

    def steer(self, situation: Situation[Role], wish: Vec) -> Vec:
        speed, _, _, role = situation.briefing
        classical = select(role.side > 0.5, Vec(speed, 0.0, 0.0), self._navigate(situation))
        wanted = (classical + wish * Vec(2.0, 2.0, 0.5) * speed).limit(speed)
        return Vec(*map(self._within, wanted, situation.position - role.centre, role.extent + Vec(speed, 0.0, 0.0)))

    def _navigate(self, situation: Situation[Role]) -> Vec:
        """Across the line of sight it accelerates as that line turns. The rest of its speed goes along it."""
        (there, offset, theirs), ours = _nearest(situation, situation.briefing.mission.foes), situation.velocity
        speed, distance = situation.briefing.speed, offset.norm(0.05)
        sight = offset * (1 / distance)
        share = at_most(NAVIGATION * at_least((ours - theirs).dot(sight), speed) / (distance * self.loop.gain), 2.0)
        wanted = ours + (theirs - ours) * share
        across = (wanted - sight * wanted.dot(sight)).limit(0.95 * speed)
        return (across + sight * jnp.sqrt(speed**2 - across.dot(across))) * there

    def _within(self, velocity: Scalar, place: Scalar, half: Scalar) -> Scalar:
        """No faster toward an edge than it can stop from."""
        low, high = (
            room * approach(jnp.abs(room), 0.45 * self.loop.gain, self.loop.handling.brake)
            for room in (half + place, half - place)
        )
        return jnp.clip(velocity, -low, high)


def _nearest(situation: Situation[Role], among: Array) -> Other:
    """All zeros if there is none."""
    others = situation.briefing.neighbours
    heard = others.heard * among
    squares = jnp.where(heard > 0, situation.offsets.dot(situation.offsets), jnp.inf)
    first = heard * (squares == squares.min())
    first /= at_least(first.sum(), 1.0)
    offset, velocity = jax.tree.map(lambda parts: (first * parts).sum(), (situation.offsets, others.velocity))
    return Other(first.sum(), offset, velocity)


class Patrol(eqx.Module):
    """In place of a pursuer's network: it waits at a post that its coin picks, and then leaves the chase to the law."""

    post: Scalar = -0.3  # along the field, as a share of the way from its centre to home
    spread: Scalar = 0.8  # the same across it, to either side

    def __call__(self, seen: Array) -> Array:
        along, across = self.post - seen[ALONG], self.spread * (2 * seen[COIN] - 1) - seen[ACROSS]
        return jnp.where(seen[SIGHTED] > 0, 0.0, jnp.tanh(2 * jnp.array([along, across, 0])))
