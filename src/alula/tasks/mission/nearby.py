"""Each vehicle's nearest others, exactly, in time that grows with their number and not with its square."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Bool, Int

from alula.core.spatial import Scalar

T = TypeVar("T")

INDEX_BITS = 12
MOST_VEHICLES = 2**INDEX_BITS
ALL_PAIRS = 128  # vehicles, up to which comparing every pair is quicker than sorting them into cells
CHUNK = 8  # vehicles taken at once from each row of three cells
SPAN = 2**14  # cells along each axis; those beyond share the outermost
NOBODY = np.iinfo(np.int32).max


class Nearest(NamedTuple):
    other: Int[Array, "count vehicles"]  # the nearest first; a vehicle's own where there is nobody
    found: Bool[Array, "count vehicles"]


def nearest(
    things: Any, present: Bool[Array, " vehicles"], count: int, reach: Scalar, measure: Callable[[Any, Any], Array]
) -> Nearest:
    """For each of `things`, the `count` present others of the least `measure`, to 1 part in 2,000.

    A measure is zero or more, and infinite for a pair that does not count. No pair counts whose `position`s are
    further apart than `reach`.
    """
    things, reach = lax.stop_gradient((things, reach))
    own = jnp.arange(len(present))

    def ranks(others: Any, index: Array, valid: Array) -> Array:
        """A positive float's bits are in its own order, so with the index in the lowest, a minimum finds both."""
        cost = measure(things, others).astype(jnp.float32)
        bits = lax.bitcast_convert_type(cost, jnp.int32) >> INDEX_BITS << INDEX_BITS | index
        return jnp.where(valid & (index != own) & (cost < jnp.inf), bits, NOBODY).astype(jnp.int32)

    if len(own) <= ALL_PAIRS:
        least = _least(ranks(*jax.tree.map(lambda leaf: leaf[:, None], (things, own, present))), count)
    else:
        least = _by_cells(things, present, count, reach, ranks)
    return Nearest(jnp.where(least < NOBODY, least % MOST_VEHICLES, own), least < NOBODY)


def count_pairs(
    things: Any, present: Bool[Array, " vehicles"], reach: Scalar, test: Callable[[Any, Any], Array]
) -> Array:
    """How many pairs of those present pass a test, which none can whose `position`s are further apart than `reach`."""
    things, reach, count = *lax.stop_gradient((things, reach)), len(present)
    if count <= ALL_PAIRS:
        others, theirs = jax.tree.map(lambda leaf: leaf[:, None], (things, present))
        return (test(things, others) & present & theirs & np.tri(count, k=-1, dtype=bool)).sum()
    # Sorted from west to east, each meets the next, then the next but one, until all those are out of reach.
    east, order = lax.sort((jnp.where(present, things.position.x, jnp.nan), jnp.arange(count)), num_keys=1)
    ordered = jax.tree.map(lambda leaf: leaf[order], things)
    padded = jax.tree.map(
        lambda leaf: jnp.pad(leaf.astype(jnp.float32), (0, count), constant_values=jnp.nan), (east, ordered)
    )

    def meet(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        shift, found, _ = carry
        their_east, others = jax.tree.map(lambda leaf: lax.dynamic_slice(leaf, [shift], [count]), padded)
        near = their_east - east <= reach
        return shift + 1, found + (near & test(ordered, others)).sum(), near.any()

    return lax.while_loop(lambda carry: carry[2], meet, (jnp.array(1), jnp.array(0), jnp.array(True)))[1]


def pick(things: T, index: Array) -> T:
    """These entries of each leaf, by one look-up of whole rows."""
    leaves, structure = jax.tree.flatten(things)
    rows = jnp.stack(leaves, -1).at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)
    return jax.tree.unflatten(structure, jnp.unstack(rows, axis=-1))


def _least(ranks: Array, count: int) -> Array:
    found = [ranks.min(0)]
    for _ in range(count - 1):
        found.append(jnp.where(ranks > found[-1], ranks, NOBODY).min(0))
    return jnp.stack(found)


def _by_cells(things: Any, present: Array, count: int, reach: Scalar, ranks: Callable[..., Array]) -> Array:
    """Sorted by cell, the vehicles of three cells in a row lie together. It reads on until each row is used up."""
    column, row = (
        jnp.floor(jnp.clip(jnp.nan_to_num(place / reach) + SPAN / 2, 1, SPAN - 2)).astype(jnp.int32)
        for place in (things.position.x, things.position.y)
    )
    cell = row * SPAN + column
    cells, order = lax.sort((jnp.where(present, cell, NOBODY), jnp.arange(len(cell))), num_keys=1, is_stable=False)
    ordered, middles = pick(things, order), cell + SPAN * np.array([-1, 0, 1])[:, None, None]
    first, end = jnp.searchsorted(cells, jnp.stack([middles - 1, middles + 2]))

    def read(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        done, least = carry
        places = first + done + np.arange(CHUNK)[:, None]
        valid, places = (part.reshape(-1, len(cell)) for part in (places < end, jnp.minimum(places, len(cell) - 1)))
        return done + CHUNK, _least(jnp.concatenate([least, ranks(pick(ordered, places), order[places], valid)]), count)

    longest, nobody = (end - first).max(), jnp.full((count, len(cell)), NOBODY, jnp.int32)
    return lax.while_loop(lambda carry: carry[0] < longest, read, (jnp.zeros((), int), nobody))[1]
