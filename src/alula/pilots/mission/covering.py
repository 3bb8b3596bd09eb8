"""Pilots that spread a network over users on the ground: Lloyd's coverage, and a network on top of it."""

from __future__ import annotations

from typing import Annotated, Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from alula.core.settings import Settings
from alula.core.spatial import ZERO, Scalar, Vec, at_least, at_most
from alula.pilots.mission.axes import Axes
from alula.pilots.mission.teammate import Features, LearnedSettings, Situation, Teammate, TeammateSettings
from alula.sensors.shapes import level

USERS = 24  # the nearest, of which a pilot is told


class Users(NamedTuple):
    there: Annotated[Array, "1, or 0 where there is no user"]
    position: Annotated[Vec, "m, world frame"]
    velocity: Annotated[Vec, "m/s, world frame"]
    margin: Annotated[Array, "dB over the threshold, of this vehicle's signal"]
    served: Annotated[Array, "dB over the threshold, by the best vehicle and its route"]


class Network(NamedTuple):
    """What the network's own reports tell a vehicle."""

    reach: Annotated[Scalar, "m: how far it reaches a user in plain sight"]
    base: Annotated[Vec, "m, world frame"]
    jammer: Annotated[Vec, "m, world frame"]
    jamming: Annotated[Scalar, "the jammer's power over a vehicle's"]
    base_margin: Annotated[Scalar, "dB over the threshold, of its link to the base"]
    route: Annotated[Scalar, "dB over the threshold, of the weakest link on its best route to the base"]
    margins: Annotated[Array, "dB over the threshold, of its link to each neighbour"]
    routes: Annotated[Array, "dB over the threshold, of each neighbour's route"]
    users: Users


class Gains(NamedTuple):
    """As `python -m benchmarks.swarms --tune lloyd` found them. Lengths are in reaches, and speeds in speed limits."""

    closing: Scalar = 5.56  # speed for each length from the centroid
    height: Scalar = 0.3
    falloff: Scalar = 1.91  # the length over which a user's weight falls
    foreign: Scalar = 0.00563  # the weight of an unserved user in another's cell
    lead: Scalar = 2.11  # s by which users are led
    spare: Scalar = 2.16  # dB, under which a link pulls
    tether: Scalar = 0.631  # speed for each dB, toward the next node on the way to the base
    help: Scalar = 0.652  # the same, toward a vehicle whose next node this is
    shunning: Scalar = 1.74  # speed away from the jammer
    wary: Scalar = 0.884  # the length over which that falls
    apart: Scalar = 0.216  # the length over which vehicles repel each other


class CoveringSettings(TeammateSettings):
    neighbours: int = TeammateSettings.field("neighbours", 5)


class CovererSettings(LearnedSettings):
    neighbours: int = LearnedSettings.field("neighbours", 5)


class Lloyd(Teammate[Network]):
    """It makes for the centroid of the users in its Voronoi cell, on a tether of links to the base."""

    settings: ClassVar[type[Settings]] = CoveringSettings
    untuned: ClassVar[Any] = Gains()

    def blank_mission(self) -> Network:
        each, users = jnp.zeros(self.neighbours), jnp.zeros(USERS)
        vectors = Vec(users, users, users)
        return Network(1.0, ZERO, ZERO, 0.0, 0.0, 0.0, each, each, Users(users, vectors, vectors, users, users))

    def steer(self, situation: Situation[Network], wish: Vec) -> Vec:
        return self.spreading(situation) * situation.briefing.speed

    def spreading(self, situation: Situation[Network]) -> Vec:
        """The velocity, over the speed limit."""
        (_, _, others, network), gains, position = situation.briefing, self.gains, situation.position
        users, scale = network.users, 1 / network.reach
        offsets = level(users.position + users.velocity * gains.lead - position) * scale
        claims = jnp.where(self.claims(situation), 1.0, jnp.where(users.served < 0, gains.foreign, 0.0))
        weights = users.there * claims * jnp.exp(-offsets.norm(0.1) / gains.falloff)
        centroid = _summed(offsets * (weights / (weights.sum() + 1e-9)))
        jammer, crowd = level(network.jammer - position) * scale, situation.offsets * scale
        wanted = (centroid * gains.closing).limit(1.0) + self._tethers(situation)
        wanted -= jammer.unit() * (gains.shunning * network.jamming * jnp.exp(-jammer.norm() / gains.wary))
        wanted -= _summed(crowd.unit() * (4 * others.heard * jnp.exp(-crowd.norm() / gains.apart)))
        return level(wanted).limit(1.0).raised(0.5 * jnp.tanh(10 * (gains.height - position.z * scale)))

    def claims(self, situation: Situation[Network]) -> Array:
        """Whether each user is in its cell."""
        users = level(situation.briefing.mission.users.position - situation.position)
        theirs = jnp.where(situation.briefing.neighbours.heard[:, None] > 0, _apart(situation.offsets, users), jnp.inf)
        return users.norm() <= theirs.min(0)

    def _tethers(self, situation: Situation[Network]) -> Vec:
        """Each vehicle's next node is the nearest of those that are nearer the base. Weak links pull on both ends."""
        network, gains = situation.briefing.mission, self.gains
        nodes, there, margins = jax.tree.map(
            jnp.append,
            (network.base - situation.position, 1.0, network.base_margin),
            (situation.offsets, situation.briefing.neighbours.heard, network.margins),
        )
        apart, distance = _apart(nodes, nodes), level(nodes).norm()
        inner = apart[0] < distance[0]
        options = jnp.where((there > 0) & inner, distance, jnp.inf)
        theirs = jnp.where((there[:, None] > 0) & (apart[0][:, None] < apart[0]), apart, jnp.inf).min(0)
        leans = (there > 0) & ~inner & (distance < theirs)
        pulls = gains.tether * ((options == options.min()) & inner) + gains.help * leans
        return _summed(level(nodes).unit() * (pulls * at_most(at_least(gains.spare - margins, 0.0), 6.0)))


class Coverer(Lloyd):
    """A network adds to Lloyd's velocity. It sees and acts in axes that point away from the base."""

    settings: ClassVar[type[Settings]] = CovererSettings
    training: ClassVar[dict[str, dict[str, Any]]] = {
        "apg": {"updates": 1000, "horizon": 40, "worlds": 16, "learning_rate": 3e-3}
    }

    def features(self, situation: Situation[Network]) -> Features:
        (speed, _, others, network), position, axes = situation.briefing, situation.position, _outward(situation)
        users, scale = network.users, 1 / network.reach

        def seen(vector: Vec) -> list[Scalar]:
            return [*axes.own(vector)][:2]

        def place(offset: Vec) -> list[Scalar]:
            distance = level(offset).norm(0.1 * network.reach)
            return [*seen(offset * (1 / distance)), jnp.tanh(0.4 * distance * scale) * 2]

        def link(margin: Scalar) -> list[Scalar]:
            return [jnp.tanh(margin / 2), jnp.tanh(margin / 10)]

        own = [*seen(situation.velocity * (1 / speed)), situation.velocity.z / speed, 4 * position.z * scale - 2]
        own += [*seen(self.spreading(situation)), place(network.base - position)[-1], *link(network.base_margin)]
        own += [*link(network.route), *(part * jnp.tanh(network.jamming) for part in place(network.jammer - position))]
        crowd = [others.heard, *place(situation.offsets), 4 * situation.offsets.z * scale, *link(network.margins)]
        crowd += [*link(network.routes), *seen(others.velocity * (1 / speed))]
        crowd += [place(situation.offsets + position - network.base)[-1]]
        crowd += self.messages_heard(others)
        served = [users.there, *place(users.position - position), *seen(users.velocity * (3 / speed))]
        served += [*link(users.margin), *link(users.served), jnp.where(self.claims(situation), 1.0, 0.0)]
        return Features(own, [crowd, served])

    def steer(self, situation: Situation[Network], wish: Vec) -> Vec:
        change = _outward(situation).world(wish) * Vec(2.0, 2.0, 0.5)
        return (self.spreading(situation) + change) * situation.briefing.speed


def _outward(situation: Situation[Network]) -> Axes:
    return Axes.along(situation.position - situation.briefing.mission.base)


def _apart(rows: Vec, columns: Vec) -> Array:
    return level(jax.tree.map(lambda row, column: jnp.reshape(row, (-1, 1)) - column, rows, columns)).norm()


def _summed(vectors: Vec) -> Vec:
    return vectors.map(jnp.sum)
