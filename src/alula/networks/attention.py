"""Attention over sets of things nearby, such as neighbours, in whatever order they come."""

from collections.abc import Sequence
from itertools import accumulate

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from alula.networks.mlp import MLP, draw_weights

HEADS = 4
BOUND = 8.0  # of a head's score, so that its exponential needs no shift


class Pool(eqx.Module):
    """Reads each member of a set in the light of the reader's own state, and weighs them, once for each head."""

    query: Float[Array | np.ndarray, "width own"]
    first: Float[Array | np.ndarray, "width features"]
    second: Float[Array | np.ndarray, "width+heads width"]  # values, then scores

    def __init__(self, own: int, features: int, width: int, rng: np.random.Generator) -> None:
        self.query, self.first = draw_weights(rng, own, width, 0.5), draw_weights(rng, features, width, 2**0.5)
        self.second = draw_weights(rng, width, width + HEADS)

    def __call__(self, own: Array, members: Float[Array, "members features"]) -> Float[Array, " width"]:
        read = jax.nn.relu(members @ self.first.T + self.query @ own) @ self.second.T
        values, scores = read[:, :-HEADS].reshape(len(read), HEADS, -1), read[:, -HEADS:]
        weights = members[:, :1] * jnp.exp(BOUND * jnp.tanh(scores / BOUND))
        # The 1 is the weight of attending to nobody.
        return (values * (weights / (1 + weights.sum(0)))[..., None]).sum(0).ravel()


class Attention(eqx.Module):
    """Its input is `own` numbers, then each set's members in turn. A member's first number is 1, or 0 if absent.

    `sets` holds the count of each one's members, and of their numbers. `width` is a multiple of `HEADS`.
    """

    pools: list[Pool]
    head: MLP
    own: int = eqx.field(static=True)
    sets: tuple[tuple[int, int], ...] = eqx.field(static=True)

    def __init__(
        self,
        own: int,
        sets: Sequence[tuple[int, int]],
        width: int,
        outputs: int,
        rng: np.random.Generator,
        bounded: int = 0,
    ) -> None:
        self.own, self.sets = own, tuple(sets)
        self.pools = [Pool(own, features, width, rng) for _, features in sets]
        self.head = MLP((own + len(sets) * width, 2 * width, 2 * width, outputs), rng, bounded, relu=True)

    def __call__(self, x: Float[Array, " inputs"]) -> Float[Array, " outputs"]:
        starts = list(accumulate((count * features for count, features in self.sets), initial=self.own))
        own, *parts = jnp.split(x, starts[:-1])
        pooled = (
            pool(own, part.reshape(shape)) for pool, part, shape in zip(self.pools, parts, self.sets, strict=True)
        )
        return self.head(jnp.concatenate([own, *pooled]))
