"""A network that steers by choosing between options, where a smooth one would dither between two good ones."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from alula.networks.mlp import MLP

SHARPNESS = 10.0  # scores move this many times faster than other weights under the same optimizer


def spaced(count: int) -> np.ndarray:
    """Options from -1 to 1, closest together in the middle."""
    even = np.linspace(-1, 1, count, dtype=np.float32)
    return even * np.abs(even) ** 0.6


class Chooser(eqx.Module):
    """Its input is the options' features, a feature at a time, then other numbers, of which the first two are options.

    One small network scores each option from its features and its distance from those two. The softly chosen option is
    added to the second output of a dense network. The outputs lie within ±1.
    """

    scorer: MLP
    head: MLP
    shape: tuple[int, int] = eqx.field(static=True)  # features, options

    def __init__(self, shape: tuple[int, int], others: int, width: int, outputs: int, rng: np.random.Generator) -> None:
        self.shape, self.scorer = shape, MLP((shape[0] + 3, 12, 1), rng)
        self.head = MLP((shape[0] * shape[1] + others + 1, width, outputs), rng)

    def __call__(self, x: Float[Array, " inputs"]) -> Float[Array, " outputs"]:
        (features, others), options = jnp.split(x, [self.shape[0] * self.shape[1]]), spaced(self.shape[1])
        distances = [jnp.abs(options - each) for each in (0.0, others[0], others[1])]
        table = jnp.concatenate([features.reshape(self.shape), jnp.stack(distances)])
        chosen = jax.nn.softmax(SHARPNESS * jax.vmap(self.scorer, 1)(table)[:, 0]) @ options
        outputs = self.head(jnp.append(x, chosen))
        return jnp.tanh(outputs + 1.2 * chosen * (np.arange(len(outputs)) == 1))
