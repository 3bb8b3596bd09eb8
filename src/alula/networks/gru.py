"""A gated recurrent network."""

from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from alula.core.policy import Hidden, Recurrent
from alula.networks.mlp import MLP, draw_weights


class GRU(Recurrent):
    """A dense layer of ReLU units, a GRU cell, and a dense output. The gates' rows are reset, update, new."""

    encoder: MLP
    input_weights: Float[Array | np.ndarray, "3*hidden width"]
    input_biases: Float[Array | np.ndarray, " 3*hidden"]
    hidden_weights: Float[Array | np.ndarray, "3*hidden hidden"]
    hidden_biases: Float[Array | np.ndarray, " 3*hidden"]
    decoder: MLP

    def __init__(
        self, inputs: int, width: int, hidden: int, outputs: int, rng: np.random.Generator, bounded: int = 0
    ) -> None:
        self.encoder = MLP((inputs, width), rng, gain=2**0.5)
        self.input_weights, self.hidden_weights = (draw_weights(rng, size, 3 * hidden) for size in (width, hidden))
        self.input_biases, self.hidden_biases = np.zeros((2, 3 * hidden), np.float32)
        self.decoder = MLP((hidden, outputs), rng, bounded)

    @property
    def hidden_size(self) -> int:
        return self.hidden_weights.shape[-1]

    def eased(self) -> Self:
        """For gradients through long flights: most units start active, and memories last from one step to twenty."""
        size = self.hidden_size
        return eqx.tree_at(
            lambda gru: (gru.encoder.weights, gru.encoder.biases, gru.hidden_weights, gru.input_biases),
            self,
            (
                [self.encoder.weights[0] * 0.5],
                [self.encoder.biases[0] + 0.5],
                self.hidden_weights * 0.3,
                np.pad(np.linspace(-3, 3, size, dtype=np.float32), size),
            ),
        )

    def __call__(self, hidden: Hidden, x: Float[Array, " inputs"]) -> tuple[Hidden, Float[Array, " outputs"]]:
        seen = jnp.split(jnp.dot(self.input_weights, jax.nn.relu(self.encoder(x))) + self.input_biases, 3)
        kept = jnp.split(jnp.dot(self.hidden_weights, hidden) + self.hidden_biases, 3)
        reset, update = jax.nn.sigmoid(seen[0] + kept[0]), jax.nn.sigmoid(seen[1] + kept[1])
        new = jnp.tanh(seen[2] + reset * kept[2])
        hidden = new + update * (hidden - new)
        return hidden, self.decoder(hidden)
