"""Several agents to a world. They share a policy, so to a learner each is one more column of the batch.

A world's agents lie side by side there. With one to a world, nothing here changes anything.
"""

from typing import TypeVar

import jax
import jax.numpy as jnp
from jax import Array

from alula.core.task import Actions

T = TypeVar("T")


def columns(actions: Actions, tree: T, axis: int = 0) -> T:
    """Leaves whose agents lie along `axis`, and whose worlds along the last, with a column for each agent."""

    def merge(values: Array) -> Array:
        moved = jnp.moveaxis(values, axis, -1)
        return moved.reshape(*moved.shape[:-2], values.shape[-1] * actions.crowd)

    return jax.tree.map(merge, tree) if actions.agents else tree


def for_each(actions: Actions, tree: T) -> T:
    """Each world's column, once for each of its agents."""
    return jax.tree.map(lambda values: jnp.repeat(values, actions.crowd, -1), tree) if actions.agents else tree


def world_mean(actions: Actions, values: Array) -> Array:
    """In each agent's column, the mean over its world's."""
    return for_each(actions, values.reshape(*values.shape[:-1], -1, actions.crowd).mean(-1))
