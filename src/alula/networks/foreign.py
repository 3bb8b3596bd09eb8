"""A user's own network, which may hold more than arrays."""

from typing import Any

import equinox as eqx
from jax import Array


class Foreign(eqx.Module):
    """Its floating-point arrays are learned. All else, such as an activation function, is fixed."""

    weights: Any
    rest: Any = eqx.field(static=True)

    def __init__(self, network: Any) -> None:
        self.weights, self.rest = eqx.partition(network, eqx.is_inexact_array)

    def __call__(self, x: Array) -> Array:
        return eqx.combine(self.weights, self.rest)(x)
