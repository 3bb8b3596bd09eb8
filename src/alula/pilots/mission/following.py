"""Pilots that keep their stations behind a leader whom few of them can hear, and consensus as one."""

from __future__ import annotations

from typing import Annotated, Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from alula.core.settings import Settings
from alula.core.spatial import ZERO, Scalar, Vec
from alula.pilots.mission.teammate import Situation, Teammate, TeammateSettings

PREVIEW = 0.2  # s


class Course(NamedTuple):
    position: Vec
    velocity: Vec
    acceleration: Vec


class Stations(NamedTuple):
    own: Annotated[Course, "m, m/s and m/s^2, world axes: its station now, from the leader"]
    soon: Annotated[Vec, "m/s^2: its station's acceleration 0.2 s from now"]
    theirs: Annotated[Course, "m, m/s and m/s^2: each neighbour's station now"]
    leader_heard: Annotated[Scalar, "1, or 0 if the leader has not been heard of late"]
    leader_age: Annotated[Scalar, "s since the leader's last packet was sent"]
    leader: Annotated[Course, "m, m/s and m/s^2, world frame: as the leader sent them"]


class Gains(NamedTuple):
    """As `python -m benchmarks.swarms --tune consensus` found them."""

    position: Scalar = 12.2  # 1/s²
    velocity: Scalar = 3.91  # 1/s
    forward: Scalar = 0.956  # of the others' acceleration
    planned: Scalar = 1.01  # of its station's
    preview: Scalar = 0.639  # of the change in that which is coming
    damping: Scalar = 0.213  # of the acceleration that it lacks
    reckoning: Scalar = 0.943  # of a packet's acceleration, in bringing it up to date
    leader: Scalar = 3.91  # the leader's weight, over a neighbour's
    upstream: Scalar = 2.27  # 1/m: how much more a neighbour nearer the leader weighs
    staleness: Scalar = 28.2  # 1/s: and how much less an old packet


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


class Following(Teammate[Stations]):
    settings: ClassVar[type[Settings]] = FollowingSettings

    def blank_mission(self) -> Stations:
        each, still = Vec(*[jnp.zeros(self.neighbours)] * 3), Course(ZERO, ZERO, ZERO)
        return Stations(still, ZERO, Course(each, each, each), 0.0, 0.0, still)

    def keeping(self, situation: Situation[Stations], miss: Vec, slip: Vec, acceleration: Vec, extra: Vec) -> Vec:
        """The velocity to ask for, from the position and velocity that it lacks and the leader's acceleration."""
        gains, stations = self.gains, situation.briefing.mission
        planned = stations.own.acceleration + (stations.soon - stations.own.acceleration) * gains.preview
        wanted = miss * gains.position + slip * gains.velocity + acceleration * gains.forward + planned * gains.planned
        wanted += (acceleration + planned - situation.acceleration) * gains.damping + extra
        return situation.velocity + wanted * (1 / self.loop.gain)


class Consensus(Following):
    """Second-order consensus with the others' acceleration fed forward, weighted toward those nearer the leader."""

    untuned: ClassVar[Any] = Gains()

    def steer(self, situation: Situation[Stations], wish: Vec) -> Vec:
        return self.keeping(situation, *self._agreed(self._cues(situation)), ZERO)

    def _cues(self, situation: Situation[Stations]) -> Cues:
        others, (own, _, theirs, heard, age, leader) = situation.briefing.neighbours, situation.briefing.mission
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
