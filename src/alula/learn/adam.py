"""The optimizer that learners share."""

from typing import Any, NamedTuple, TypeVar

import jax
import numpy as np
import optax
from jax import Array
from jax.flatten_util import ravel_pytree

from alula.core.spatial import finite
from alula.learn import team

T = TypeVar("T")


class Adam(NamedTuple):
    """With the gradient averaged over devices and limited to a length of 1. It works on one flat vector."""

    first: float = 0.9
    second: float = 0.99

    def begin(self, weights: Any) -> Any:
        zeros = np.zeros(sum(leaf.size for leaf in jax.tree.leaves(weights)), np.float32)
        return optax.ScaleByAdamState(np.zeros((), np.int32), zeros, zeros)

    def descend(self, weights: T, gradient: T, moments: Any, rate: Array | float) -> tuple[T, Any]:
        flat, unflatten = ravel_pytree(gradient)
        flat, _ = optax.clip_by_global_norm(1.0).update(team.average(finite(flat)), None)
        change, moments = optax.scale_by_adam(self.first, self.second).update(flat, moments)
        return jax.tree.map(lambda weight, step: weight - rate * step, weights, unflatten(change)), moments


ADAM = Adam()
