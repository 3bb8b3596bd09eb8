"""Traffic to train on: the scored layouts, and harder ones, at other speeds and on several levels."""

import jax
import jax.numpy as jnp
from jax import Array

from alula.core.chance import Dice
from alula.core.spatial import Vec, select
from alula.tasks.traffic.separation.layouts import CELL, Draft, crossing, free, merging, ring, wall

LARGEST_RING, LARGEST_WALL = 18, 14


def practice(dice: Dice, count: int) -> Draft:
    choice = dice.uniform(0.0, 1.0)
    draft = select(choice < 0.88, crossing(dice, count), merging(dice, count))
    draft = select(choice < 0.75, free(dice, count, dice.uniform(0.85, 1.0) * CELL), draft)
    draft = select(choice < 0.2, _puzzles(dice, count), draft)
    pace = jnp.where(_chance(dice, 0.3), dice.uniform(0.7, 1.15), 1.0)
    # In some episodes they start on three levels, and one in five changes level on the way.
    layered = _chance(dice, 0.1)
    first, change = jnp.floor(3 * dice.uniforms(count)), jnp.round(1.25 * dice.uniforms(count) - 0.625)
    ending = draft.moved(Vec(0.0, 0.0, layered * (first + change)))
    return ending._replace(start=draft.start.raised(layered * first), speed=draft.speed * pace)


def _puzzles(dice: Dice, count: int) -> Draft:
    """Rings and walls, well apart, in one of two ways of sharing out the aircraft."""

    def side_by_side(sizes: list[int]) -> Draft:
        parts = list[Draft]()
        while (left := count - sum(len(part.speed) for part in parts)) > 0:
            index = len(parts)
            draft = (wall if index % 2 else ring)(dice, min(left, sizes[index % len(sizes)]))
            shift = Vec(0.0, 60.0 * index, 0.0) * jnp.ones_like(draft.speed)
            parts.append(draft.moved(shift))
        return jax.tree.map(lambda *values: jnp.concatenate(values), *parts)

    return select(_chance(dice, 0.5), side_by_side([LARGEST_RING, 12]), side_by_side([10, LARGEST_WALL]))


def _chance(dice: Dice, share: float) -> Array:
    return dice.uniform(0.0, 1.0) < share
