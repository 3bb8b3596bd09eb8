"""Inside an update: what the devices that share a batch of worlds work out together."""

from typing import TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.flatten_util import ravel_pytree

from alula.core.moments import Moments
from alula.core.noise import Keys

AXIS = "worlds"
DECADES = 10.0 ** np.arange(-12, 18)
WILD = 1000.0  # times the power of ten that a fifth of the nonzero observations exceed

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


def track(moments: Moments, values: Array, where: Array) -> Moments:
    """The moments, with these values as one more batch."""
    centre = mean(values, where)
    return moments.merged(centre, mean(jnp.square(values - centre[..., None]), where))


def tame(observations: Array, where: Array) -> Array:
    """Those of the steps that no diverging world took. One such world would set a running scale for good."""
    sizes = jnp.where(where[:, None], jnp.abs(observations), 0.0)
    shares = average((sizes[-2:, ..., None] > DECADES).mean((0, 2)))
    typical = jnp.where(shares >= 0.2 * shares[:, :1], DECADES, 0.0).max(1)
    return where & (sizes <= WILD * typical[:, None]).all(1)
