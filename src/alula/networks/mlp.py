"""A plain multilayer perceptron."""

from collections.abc import Sequence
from itertools import pairwise

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float


def draw_weights(rng: np.random.Generator, inputs: int, outputs: int, gain: float = 1.0) -> np.ndarray:
    """Drawn on the host, where it compiles nothing and every device gets the same numbers."""
    return rng.normal(0, gain / inputs**0.5, (outputs, inputs)).astype(np.float32)


class MLP(eqx.Module):
    """Hidden layers of tanh or ReLU units, and outputs that start near zero. The first `bounded` lie within ±1."""

    weights: list[Float[Array | np.ndarray, "outputs inputs"]]
    biases: list[Float[Array | np.ndarray, " outputs"]]
    bounded: int = eqx.field(static=True)
    relu: bool = eqx.field(static=True)

    def __init__(
        self, sizes: Sequence[int], rng: np.random.Generator, bounded: int = 0, gain: float = 0.01, relu: bool = False
    ) -> None:
        self.bounded, self.relu = bounded, relu
        gains = [2**0.5 if relu else 1.0] * (len(sizes) - 2) + [gain]
        self.weights = [draw_weights(rng, *pair, each) for pair, each in zip(pairwise(sizes), gains, strict=True)]
        self.biases = [np.zeros(size, np.float32) for size in sizes[1:]]

    def __call__(self, x: Float[Array, " inputs"]) -> Float[Array, " outputs"]:
        for weights, biases in zip(self.weights[:-1], self.biases[:-1], strict=True):
            x = (jax.nn.relu if self.relu else jnp.tanh)(jnp.dot(weights, x) + biases)
        x = jnp.dot(self.weights[-1], x) + self.biases[-1]
        if 0 < self.bounded < len(x):
            return jnp.concatenate([jnp.tanh(x[: self.bounded]), x[self.bounded :]])
        return jnp.tanh(x) if self.bounded else x
