"""Pilots that keep their stations behind a leader whom few of them can hear: consensus, and a network on top of it."""

from __future__ import annotations

from typing import Annotated, Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from alula.core.settings import Settings
from alula.core.spatial import ZERO, Scalar, Vec
from alula.pilots.mission.teammate import Features, LearnedSettings, Situation, Teammate, TeammateSettings

AUTHORITY = 3.0  # m/s² that the network may add


class Course(NamedTuple):
    position: Vec
    velocity: Vec
    acceleration: Vec


class Stations(NamedTuple):
    own: Annotated[Course, "m, m/s and m/s^2, world axes: its station now, from the leader"]
    theirs: Annotated[Course, "the same, of each neighbour"]
    leader_heard: Annotated[Scalar, "1, or 0 if the leader has not been heard of late"]
    leader_age: Annotated[Scalar, "s since the leader's last packet was sent"]
    leader: Annotated[Course, "m, m/s and m/s^2, world frame: as the leader sent them"]


class Gains(NamedTuple):
    """As `python -m benchmarks.swarms --tune formation` found them."""

    position: Scalar = 12.1  # 1/s²
    velocity: Scalar = 3.95  # 1/s
    forward: Scalar = 0.898  # of the others' acceleration
    planned: Scalar = 1.01  # of its station's
    damping: Scalar = 0.25  # of the acceleration that it lacks
    reckoning: Scalar = 0.992  # of a packet's acceleration, in bringing it up to date
    leader: Scalar = 3.88  # the leader's weight, over a neighbour's
    upstream: Scalar = 2.01  # 1/m: how much more a neighbour nearer the leader weighs
    staleness: Scalar = 25.1  # 1/s: and how much less an old packet


class Cues(NamedTuple):
    """What the leader's packet, and then each neighbour's, implies of the leader."""

    heard: Array
    age: Array
    ahead: Array  # m by which the sender's station is nearer the leader
    miss: Vec  # from the vehicle to its station
    slip: Vec  # the velocity that it lacks
    acceleration: Vec  # the leader's


class FollowingSettings(TeammateSettings):
    neighbours: int = TeammateSettings.field("neighbours", 4)


class FollowerSettings(LearnedSettings):
    neighbours: int = LearnedSettings.field("neighbours", 4)
    messages: int = LearnedSettings.field("messages", 9)


class Consensus(Teammate[Stations]):
    """Second-order consensus with the others' acceleration fed forward, weighted toward those nearer the leader."""

    settings: ClassVar[type[Settings]] = FollowingSettings
    untuned: ClassVar[Any] = Gains()

    def blank_mission(self) -> Stations:
        each, still = Vec(*[jnp.zeros(self.neighbours)] * 3), Course(ZERO, ZERO, ZERO)
        return Stations(still, Course(each, each, each), 0.0, 0.0, still)

    def steer(self, situation: Situation[Stations], wish: Vec) -> Vec:
        gains, planned = self.gains, situation.briefing.mission.own.acceleration
        miss, slip, acceleration = self._agreed(self._cues(situation))
        wanted = miss * gains.position + slip * gains.velocity + acceleration * gains.forward + planned * gains.planned
        wanted += (acceleration + planned - situation.acceleration) * gains.damping + wish * AUTHORITY
        return situation.velocity + wanted * (1 / self.loop.gain)

    def _cues(self, situation: Situation[Stations]) -> Cues:
        others, (own, theirs, heard, age, leader) = situation.briefing.neighbours, situation.briefing.mission
        then = theirs.velocity - theirs.acceleration * others.age
        implied = Course(
            others.position - theirs.position + (then + theirs.velocity) * (others.age / 2),
            others.velocity - then,
            others.acceleration - theirs.acceleration,
        )
        heard, age, behind, (position, velocity, acceleration) = jax.tree.map(
            jnp.append, (heard, age, 0.0, leader), (others.heard, others.age, theirs.position.norm(), implied)
        )
        gained = acceleration * (self.gains.reckoning * age)
        miss = position + (velocity + gained * 0.5) * age + own.position - situation.position
        slip = velocity + gained + own.velocity - situation.velocity
        return Cues(heard, age, own.position.norm() - behind, miss, slip, acceleration)

    def _agreed(self, cues: Cues) -> tuple[Vec, Vec, Vec]:
        trust = self.gains.upstream * jnp.clip(cues.ahead, -3.0, 3.0) - self.gains.staleness * cues.age
        trust = jnp.where(cues.heard > 0, trust, -100.0)
        weights = cues.heard * jnp.exp(trust - trust.max()) * jnp.append(self.gains.leader, jnp.ones(self.neighbours))
        weights /= weights.sum() + 1e-6
        return jax.tree.map(lambda each: (weights * each).sum(), (cues.miss, cues.slip, cues.acceleration))


class Follower(Consensus):
    """A network adds to the consensus's acceleration, and passes messages of its own down the formation."""

    settings: ClassVar[type[Settings]] = FollowerSettings
    training: ClassVar[dict[str, dict[str, Any]]] = {
        "apg": {"updates": 2000, "horizon": 25, "worlds": 16, "learning_rate": 3e-3}
    }

    def features(self, situation: Situation[Stations]) -> Features:
        (_, radius, others, stations), cues = situation.briefing, self._cues(situation)
        (miss, slip, acceleration), own = self._agreed(cues), stations.own
        mine = [*miss.limit(1.0) * 4.0, *slip * 2.0, *acceleration * 0.7, *(situation.velocity - own.velocity) * 0.7]
        mine += [*(situation.acceleration - own.acceleration) * 0.7, *own.acceleration]
        mine += [*(situation.holding.acceleration - own.acceleration) * 0.7, jnp.tanh(0.2 * own.position.norm())]
        near = jnp.exp(1 - situation.offsets.norm(0.05) / (radius + others.radius))
        only = [*situation.offsets.unit() * near, *(() if others.message is None else others.message)]
        each = [cues.heard, jnp.append(1.0, jnp.zeros(self.neighbours)), 4 * cues.age, jnp.tanh(0.5 * cues.ahead)]
        each += [*cues.miss.limit(1.0) * 4.0, *cues.slip * 2.0, *cues.acceleration * 0.7]
        return Features(mine, [[*each, *(jnp.append(0.0, number) for number in only)]])
