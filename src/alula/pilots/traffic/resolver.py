"""The learned adviser: attention over each neighbour's geometry, as it stands and if the aircraft resumed its plan."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from alula.core.spatial import Scalar, Vec, at_least
from alula.networks.attention import Attention
from alula.physics.traffic import closest, level_range
from alula.pilots.traffic.guard import guarded_rise, guarded_turn
from alula.pilots.traffic.picture import LOOKAHEAD, NEIGHBOURS, Picture

OWN, PAIR = 7, 24  # features


class Resolver(eqx.Module):
    """With nobody in sight it advises nothing."""

    attention: Attention

    def __init__(self, width: int, rng: np.random.Generator) -> None:
        self.attention = Attention(OWN, [(NEIGHBOURS, PAIR)], width, 3, rng)

    def __call__(self, seen: Array) -> Array:
        own, others = picture = Picture.read(seen)
        offset, distance = others.offset, level_range(others.offset)
        bearing, nearness = offset * (1 / at_least(distance, 0.1)), 2 / (1 + distance**2)
        now, planned = (others.velocity - velocity for velocity in (own.velocity, own.planned_velocity))
        opening = bearing.x * now.x + bearing.y * now.y
        pairs = [others.present, others.cooperative - 1, bearing.x, bearing.y, now.x, now.y, opening]
        pairs += [2 * nearness, 2 * nearness * bearing.y, 1 - _squash(10 * (distance - 1)), _squash(10 * opening)]
        pairs += [offset.z, jnp.abs(offset.z), now.z, *_approach(offset, now), *_approach(offset, planned)]
        mine: list[Scalar] = [
            4 * (own.planned_speed - 1),
            10 * (own.planned_speed - own.speed),
            3 * own.off_course,
            own.nearing,
        ]
        mine += [own.off_height, own.climb, own.levels]
        # Of two side by side that block each other's way, the one that is behind drops back.
        behind = offset.x * (others.velocity.x + own.speed) + offset.y * others.velocity.y
        blocks = others.present * _approach(offset, planned)[1] / 2 * jax.nn.sigmoid(8 * (2 - distance))
        locked = blocks * jnp.exp(-8 * (now.x**2 + now.y**2)) * jax.nn.sigmoid(6 * behind)
        turn, slowing, rise = self.attention(jnp.concatenate([jnp.array(mine), jnp.stack(pairs, -1).ravel()]))
        turn, rise = guarded_turn(picture, turn / 8), guarded_rise(picture, jnp.tanh(rise / 2))
        return others.present[0] * jnp.stack([turn, jax.nn.sigmoid(slowing - 3 + 7 * locked.max()), rise])


def _squash(x: Scalar) -> Array:
    return x * jax.lax.rsqrt(1 + x * x)


def _approach(offset: Vec, drift: Vec) -> list[Array]:
    """How soon and how near the neighbour will pass, and the turn that would move that point out."""
    time, miss = closest(offset, drift, 0.0, LOOKAHEAD)
    gap, soon = level_range(miss), 2 / (2 + time)
    threat = 1 - _squash(3 * (gap - 1))
    push = threat * soon / (gap + 0.2)
    return [2 * soon, threat, _squash(miss.y), 2 * push * miss.y, 2 * push * miss.x]
