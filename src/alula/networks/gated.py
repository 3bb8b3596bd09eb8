"""A network that is zero whenever its errors are."""

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from alula.networks.mlp import draw_weights


class Gated(eqx.Module):
    """Its input is errors, then context. There are no biases, and the context only scales the hidden units.

    As a correction to a controller it therefore cannot move the point at which the controller rests. Its
    outputs lie within ±1.
    """

    errors: Float[Array | np.ndarray, "width errors"]
    context: Float[Array | np.ndarray, "width context"]
    output: Float[Array | np.ndarray, "outputs width"]

    def __init__(self, errors: int, context: int, width: int, outputs: int, rng: np.random.Generator) -> None:
        self.errors = draw_weights(rng, errors, width)
        self.context = draw_weights(rng, context, width, 0.3)
        self.output = np.zeros((outputs, width), np.float32)

    def __call__(self, x: Float[Array, " inputs"]) -> Float[Array, " outputs"]:
        errors, context = jnp.split(x, [self.errors.shape[1]])
        hidden = jnp.tanh(jnp.dot(self.errors, errors)) * (1 + jnp.tanh(jnp.dot(self.context, context)))
        return jnp.tanh(jnp.dot(self.output, hidden))
