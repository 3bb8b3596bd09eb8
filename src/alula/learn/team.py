"""Inside an update: what the devices that share a batch of worlds work out together."""

from typing import TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.flatten_util import ravel_pytree

from alula.core.moments import Moments
from alula.core.noise import Keys

AXIS = "worlds"
WILD = 300.0  # times the typical size of an observation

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
    logs, typical = jnp.log(sizes[-2:]), jnp.full(sizes.shape[1], -jnp.inf)
    for _ in range(2):  # the geometric mean of those above the geometric mean, which rounding dust cannot drag down
        above = logs > typical[:, None] - 1
        sums, counts = average((jnp.where(above, logs, 0.0).mean((0, 2)), above.mean((0, 2))))
        typical = jnp.where(counts > 0, sums / counts, jnp.inf)
    return where & (sizes <= WILD * jnp.exp(typical)[:, None]).all(1)
