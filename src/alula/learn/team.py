"""Inside an update: what the devices that share a batch of worlds work out together."""

from typing import TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.flatten_util import ravel_pytree

from alula.core.moments import Moments
from alula.core.noise import Keys

AXIS = "worlds"
LARGEST = 1e15  # whose square is still finite

T = TypeVar("T")


def world_keys(key: Array, count: int) -> Keys:
    """One for each of this device's worlds, by its place in the whole batch."""
    return jax.vmap(jax.random.fold_in, (None, 0))(key, lax.axis_index(AXIS) * count + jnp.arange(count))


def average(tree: T) -> T:
    """Over the devices, in one exchange."""
    if lax.axis_size(AXIS) == 1:
        return tree
    flat, unflatten = ravel_pytree(tree)
    return unflatten(lax.pmean(flat, AXIS))


def mean(tree: T, where: Array) -> T:
    """Of each leaf, over the chosen steps of every device's worlds. Leaves are `steps ... worlds`."""

    def share(values: Array) -> Array:
        chosen = jnp.expand_dims(where, range(1, values.ndim - 1))
        return jnp.where(chosen, values, 0.0).mean(-1).mean(0)

    shares, chosen = average((jax.tree.map(share, tree), where.mean()))
    return jax.tree.map(lambda value: value / jnp.maximum(chosen, 1e-12), shares)


def track(moments: Moments, values: Array, where: Array, most: float = 100.0) -> Moments:
    """The moments, with these values as one more batch.

    Each is limited to `most` times the typical size, or one world that diverges would set the scale for good.
    """
    sizes = jnp.abs(jnp.where(jnp.expand_dims(where, range(1, values.ndim - 1)), values, 0.0))[-2:]
    logs, counted = average((jnp.where(sizes > 0, jnp.log(sizes), 0.0).mean((0, -1)), (sizes > 0).mean((0, -1))))
    limit = jnp.where(counted > 0, most * jnp.exp(logs / counted), LARGEST)[..., None]
    values = jnp.clip(values, -limit, limit)
    centre = mean(values, where)
    return moments.merged(centre, mean(jnp.square(values - centre[..., None]), where))
