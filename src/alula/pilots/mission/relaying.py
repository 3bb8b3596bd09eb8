"""Pilots that pass the leader's last packet down the formation and predict from it: alone, or with a network."""

from __future__ import annotations

from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from alula.core.batch import stack
from alula.core.settings import Settings
from alula.core.spatial import ZERO, Scalar, Vec, at_least, at_most, select
from alula.pilots.mission.following import Course, Following, Stations
from alula.pilots.mission.teammate import Briefing, Features, LearnedSettings, Situation
from alula.pilots.mission.velocity_loop import Holding
from alula.sensors.estimate import Estimate
from alula.sensors.shapes import FAR

AUTHORITY = 1.5  # m/s² that the network may add
FURTHEST = 1.0  # s for which the leader's acceleration is predicted; past that it is taken to coast


class Gains(NamedTuple):
    """As `python -m benchmarks.swarms --tune relay` found them. The first six are as consensus's."""

    position: Scalar = 15.2
    velocity: Scalar = 5.08
    forward: Scalar = 1.05
    planned: Scalar = 1.13
    preview: Scalar = 0.908
    damping: Scalar = 0.205
    foresight: Scalar = 0.107  # s by which the leader's acceleration is led
    stiffness: Scalar = 1.83  # 1/s²: how quickly that is expected to swing back


class Fix(NamedTuple):
    """The leader's freshest packet that has reached a vehicle, by any way."""

    known: Scalar = 0.0
    age: Scalar = 0.0
    leader: Course = Course(ZERO, ZERO, ZERO)


class Track(NamedTuple):
    fix: Fix = Fix()
    jerk: Vec = ZERO  # between this fix and the one before
    span: Scalar = 0.0  # s between them


class Relay(Following):
    untuned: ClassVar[Any] = Gains()
    relayed: ClassVar[int] = len(jax.tree.leaves(Fix()))

    def reset(self) -> Holding:
        return Holding(recalled=Track())

    def situation(self, holding: Holding, estimate: Estimate, briefing: Briefing[Stations]) -> Situation[Stations]:
        track, others, stations = holding.recalled, briefing.neighbours, briefing.mission
        assert others.message is not None
        theirs = jax.tree.unflatten(jax.tree.structure(Fix()), jnp.unstack(others.message[: self.relayed]))
        theirs = theirs._replace(known=theirs.known * others.heard, age=theirs.age + others.age)
        offered = jax.tree.map(jnp.append, Fix(stations.leader_heard, stations.leader_age, stations.leader), theirs)
        freshest = jnp.arange(self.neighbours + 1) == jnp.where(offered.known > 0, offered.age, FAR).argmin()
        new, old = jax.tree.map(lambda each: (each * freshest).sum(), offered), track.fix
        old = old._replace(age=old.age + self.loop.dt)
        span, change = old.age - new.age, (new.leader.acceleration - old.leader.acceleration) * old.known
        newer = (new.known > 0) & ((span > self.loop.dt / 2) | (old.known == 0))
        track = select(newer, Track(new, change * (1 / at_least(span, self.loop.dt)), span), track._replace(fix=old))
        return super().situation(holding._replace(recalled=jax.lax.stop_gradient(track)), estimate, briefing)

    def say(self, situation: Situation[Stations], message: Array) -> Array:
        return jnp.concatenate([stack(jax.tree.leaves(situation.holding.recalled.fix)), message])

    def steer(self, situation: Situation[Stations], wish: Vec) -> Vec:
        return self.keeping(situation, *self.errors(situation), wish * AUTHORITY)

    def errors(self, situation: Situation[Stations]) -> tuple[Vec, Vec, Vec]:
        """As `keeping` takes them. Until it has a fix, it hovers."""
        (known, age, (position, velocity, acceleration)), jerk, span = situation.holding.recalled
        own, snap = situation.briefing.mission.own, acceleration * -self.gains.stiffness
        jerk += snap * (at_most(span, FURTHEST) / 2)
        time = at_most(age, FURTHEST)
        gained = (acceleration + (jerk + snap * (time / 3)) * (time / 2)) * time
        position += (velocity + (acceleration + (jerk + snap * (time / 4)) * (time / 3)) * (time / 2)) * time
        position += (velocity + gained) * (age - time)
        soon = time + self.gains.foresight
        errors = (
            position + own.position - situation.position,
            velocity + gained + own.velocity - situation.velocity,
            (acceleration + (jerk + snap * (soon / 2)) * soon) * (age <= FURTHEST),
        )
        return select(known > 0, errors, (ZERO, -situation.velocity, ZERO))


class FollowerSettings(LearnedSettings):
    neighbours: int = LearnedSettings.field("neighbours", 4)


class Follower(Relay):
    """A network adds to the relay's acceleration."""

    settings: ClassVar[type[Settings]] = FollowerSettings
    training: ClassVar[dict[str, dict[str, Any]]] = {
        "apg": {"updates": 500, "horizon": 20, "worlds": 16, "learning_rate": 4e-3}
    }

    def features(self, situation: Situation[Stations]) -> Features:
        (_, radius, others, stations), (miss, slip, acceleration) = situation.briefing, self.errors(situation)
        own, holding, track = stations.own, situation.holding, situation.holding.recalled
        mine = [*miss.limit(0.3) * 15.0, *slip.limit(1.0) * 5.0, *acceleration * 0.7, *track.jerk.limit(5.0) * 0.5]
        mine += [*track.fix.leader.acceleration * 0.7, *track.fix.leader.velocity * 0.7, 2 * jnp.tanh(track.fix.age)]
        mine += [*own.velocity * 0.7, *own.acceleration, *(stations.soon - own.acceleration) * 3.0]
        mine += [*(situation.acceleration - holding.acceleration) * 2.0, *holding.disturbance]
        astray = situation.offsets - stations.theirs.position + own.position
        near = jnp.exp(1 - situation.offsets.norm(0.05) / (radius + others.radius))
        each = [others.heard, 4 * others.age, *situation.offsets.unit() * near, *astray.limit(0.5) * 5.0]
        return Features(mine, [[*each, *self.messages_heard(others)]])
