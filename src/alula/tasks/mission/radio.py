"""What each vehicle has heard of the others: within range, late, and with packets lost."""

from __future__ import annotations

from math import ceil
from typing import NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array
from pydantic import Field

from alula.core import noise
from alula.core.chance import Dice
from alula.core.settings import Positive, Settings
from alula.core.spatial import Scalar, Vec
from alula.pilots.mission.teammate import Neighbours
from alula.tasks.mission.nearby import MOST_VEHICLES, nearest, pick

MEMORY = 8  # packets in a row that must be lost for a neighbour to be forgotten


class RadioSettings(Settings):
    range: Positive = 4.0
    """In m."""
    loss: float = Field(0.1, ge=0, le=1)
    """The share of packets that are lost, for each listener apart."""
    delay: float = Field(0.1, ge=0, le=2)
    """Seconds from sending to hearing, rounded up to whole steps, and at least one."""


class Packet(NamedTuple):
    """In a log, each leaf has a row for each past step, the latest first, and a column for each vehicle."""

    position: Vec
    velocity: Vec
    acceleration: Vec
    message: tuple[Scalar, ...]


class Place(NamedTuple):
    position: Vec


def draw_key(dice: Dice) -> Array:
    return (dice.uniforms(2) * 2**23).astype(jnp.uint32)


def chance(key: Array, first: Array | int, second: Array | int) -> Array:
    """Between 0 and 1: always the same for a key and two whole numbers, so that nothing need be stored."""
    for number in (first, second):
        key = noise.fold(key, jnp.asarray(number).astype(jnp.int32).astype(jnp.uint32))
    return ((key[..., 0] >> 9).astype(jnp.int32) + 0.5) * 2.0**-23


class Radio(eqx.Module):
    """Each vehicle broadcasts once in each step."""

    range: Scalar
    loss: Scalar
    dt: Scalar
    delay: int = eqx.field(static=True)  # steps

    @classmethod
    def of(cls, settings: RadioSettings, rate: int) -> Self:
        return cls(settings.range, settings.loss, 1 / rate, max(ceil(settings.delay * rate - 1e-6), 1))

    def start(self, packets: Packet) -> Packet:
        """A log in which these have been sent all along."""
        shape = self.delay + MEMORY - 1, jnp.size(packets.position.x)
        return jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, shape), packets)

    def send(self, log: Packet, packets: Packet) -> Packet:
        return jax.tree.map(lambda rows, new: jnp.concatenate([new[None], rows[:-1]]), log, packets)

    def last_heard(self, key: Array, steps: Scalar, sender: Array | int, listener: Array) -> tuple[Array, Array]:
        """Whether any packet is remembered, and how many steps ago the last was sent."""
        link, oldest = sender * MOST_VEHICLES + listener, self.delay + MEMORY - 1
        ages = jnp.arange(self.delay, oldest + 1).reshape(-1, *[1] * link.ndim)
        age = jnp.where(chance(key, link, steps - ages) >= self.loss, ages, oldest + 1).min(0)
        return age <= oldest, jnp.minimum(age, oldest)

    def listen(
        self, key: Array, steps: Scalar, log: Packet, positions: Vec, radii: Array, present: Array, count: int
    ) -> tuple[Array, Neighbours]:
        """Who each vehicle's `count` nearest are, and what it has of them. Both have a column for each listener."""

        def apart(own: Place, other: Place) -> Array:
            square = (offset := other.position - own.position).dot(offset)
            return jnp.where(square < self.range**2, square, jnp.inf)

        senders, found = nearest(Place(positions), present, count, self.range, apart)
        heard, age = self.last_heard(key, steps, senders, jnp.arange(len(radii)))
        table = jax.tree.map(jnp.ravel, (log, jnp.broadcast_to(radii, jnp.shape(log.position.x))))
        (*motion, message), radius = pick(table, (age - 1) * len(radii) + senders)
        heard &= found & ((motion[0] - positions).norm() < self.range)  # not what was sent from too far away
        said = Neighbours._make([1.0, age * self.dt, *motion, radius, jnp.stack(message) if message else None])
        return senders, jax.tree.map(lambda leaf: jnp.where(heard, leaf, 0.0), said)
