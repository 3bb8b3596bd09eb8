"""A network whose outputs turn with its inputs about the z axis."""

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float

from alula.networks.mlp import draw_weights

Weights = Float[Array | np.ndarray, "outputs inputs"]
Level = tuple[Array, Array]  # the x and y of several vectors


class Equivariant(eqx.Module):
    """As `Gated`, for errors and outputs that are vectors, and a context of two vectors and then scalars.

    The level part of a vector is a complex number, and a turn about z multiplies them all by one factor. That
    commutes with complex weights and with any function of a number's size, and those are all that it has.
    """

    level: tuple[Weights, Weights]  # real and imaginary
    upright: Weights
    gates: Weights
    level_output: tuple[Weights, Weights]
    upright_output: Weights

    def __init__(self, errors: int, context: int, width: int, outputs: int, rng: np.random.Generator) -> None:
        vectors, half = errors // 3, -(-width // 2)
        self.level = draw_weights(rng, vectors, half, 0.5**0.5), draw_weights(rng, vectors, half, 0.5**0.5)
        self.upright = draw_weights(rng, vectors, half)
        self.gates = draw_weights(rng, 2 * vectors + context - 2, 2 * half, 0.3)
        real, imaginary, self.upright_output = np.zeros((3, outputs // 3, half), np.float32)
        self.level_output = real, imaginary

    def __call__(self, inputs: Float[Array, " inputs"]) -> Float[Array, " outputs"]:
        count = self.upright.shape[1]
        vectors, scalars = jnp.split(inputs, [3 * (count + 2)])
        x, y, z = (vectors[axis::3] for axis in range(3))
        gates = 1 + jnp.tanh(jnp.dot(self.gates, jnp.concatenate([x * x + y * y, z, scalars])))
        level_gates, upright_gates = jnp.split(gates, 2)
        level = _squashed(_product(self.level, (x[:count], y[:count])), level_gates)
        upright = jnp.tanh(jnp.dot(self.upright, z[:count])) * upright_gates
        outputs = *_squashed(_product(self.level_output, level), 1.0), jnp.tanh(jnp.dot(self.upright_output, upright))
        return jnp.stack(outputs, 1).ravel()


def _product(weights: tuple[Weights, Weights], vectors: Level) -> Level:
    (real, imaginary), (x, y) = weights, vectors
    return jnp.dot(real, x) - jnp.dot(imaginary, y), jnp.dot(real, y) + jnp.dot(imaginary, x)


def _squashed(vectors: Level, size: Array | float) -> Level:
    """Each shorter than `size`."""
    x, y = vectors
    factor = size * lax.rsqrt(1 + x * x + y * y)
    return x * factor, y * factor
