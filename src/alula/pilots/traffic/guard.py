"""The last word on an advisory: no aircraft uses more than its share of the room to a neighbour that it soon passes."""

import jax.numpy as jnp
from jax import Array, lax

from alula.core.spatial import at_least, clip
from alula.core.trig import wrapped
from alula.physics.traffic import SLACK, closest, level_range
from alula.pilots.traffic.picture import HIGHEST, STEP, WIDEST, Picture

CLEAR, NEAREST, HORIZON = 1.15, 0.99, 1.75  # the gap that it keeps, that which it restores, and how far ahead
STIFFNESS, ROUNDS = 100.0, 10


def guarded_turn(picture: Picture, turn: Array) -> Array:
    """Each gap is taken as linear in the change of heading. Where the limits disagree, they share the shortfall."""
    own, others = picture
    time, miss = closest(others.offset, others.velocity - own.velocity, STEP, HORIZON)
    gap, distance = level_range(miss), level_range(others.offset)
    slope = -own.speed * time * miss.y / (gap + 0.02)
    # One that is nearer already must only come no closer, which a line abreast can all do at once.
    room = (gap - clip(distance, NEAREST, CLEAR)) * (1 - others.cooperative / 2)
    level = (jnp.abs(miss.z) < SLACK) | (jnp.abs(others.offset.z) < SLACK)
    weight = STIFFNESS * others.present * level * (1 + 100 * at_least(CLEAR - distance, 0.0)) / time**2
    reach = 2 * own.turn_rate * STEP
    wanted = 2 * reach * jnp.tanh((turn * WIDEST - own.off_course) / (2 * reach))

    def binding(change: Array) -> Array:
        return weight * slope * (room + slope * change < 0)

    # The cost is convex, so bisection finds which limits bind. With those, its least is exact and has a gradient.
    change = jnp.zeros_like(wanted)
    for halvings in range(1, ROUNDS + 1):
        change -= reach / 2**halvings * jnp.sign(change - wanted + (binding(change) * (room + slope * change)).sum())
    width, bound = reach / 2**ROUNDS, binding(change)
    exact = (wanted - (bound * room).sum()) / (1 + (bound * slope).sum())
    change = exact + lax.stop_gradient(clip(exact, change - width, change + width) - exact)
    return wrapped(own.off_course + change) / WIDEST


def guarded_rise(picture: Picture, rise: Array) -> Array:
    """Toward one that it passes over or under, it may use half of the height to spare."""
    own, others = picture
    gap = level_range(closest(others.offset, others.velocity - own.velocity, 0.0, HORIZON)[1])
    passing, spare = gap < CLEAR, at_least(jnp.abs(others.offset.z) - CLEAR, 0.0) / 2
    below, above = (jnp.where(passing & (side * others.offset.z >= SLACK), spare, 9.0).min() for side in (-1, 1))
    return clip(clip(rise * HIGHEST, own.off_height - below, own.off_height + above) / HIGHEST, -1.0, 1.0)
