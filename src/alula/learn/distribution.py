"""A policy's outputs as a distribution: normal about its continuous actions, and a softmax over each choice."""

from __future__ import annotations

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.special import log_ndtr

from alula.core.task import FORBIDDEN, Actions


class Distribution(NamedTuple):
    """Log-probabilities and entropies leave out their constants."""

    means: Array
    log_spreads: Array
    choices: list[Array]  # log-probabilities

    @staticmethod
    def of(actions: Actions, outputs: Array, mask: Array | None, log_spreads: Array) -> Distribution:
        means, choices = actions.split(outputs, mask)
        return Distribution(means, log_spreads, [jax.nn.log_softmax(choice) for choice in choices])

    @staticmethod
    def sure_of(actions: Actions, action: Array, log_spreads: Array) -> Distribution:
        pairs = zip(action[actions.continuous :], actions.choices, strict=True)
        choices = [jnp.where(jnp.arange(options) == index, 0.0, FORBIDDEN) for index, options in pairs]
        return Distribution(action[: actions.continuous], log_spreads, choices)

    def sample(self, normals: Array) -> Array:
        """Its continuous part may lie beyond ±1."""
        start = len(self.means)
        parts = [self.means + jnp.exp(self.log_spreads) * normals[:start]]
        for choice in self.choices:
            gumbels = -jnp.log(-log_ndtr(normals[start : start + len(choice)]))
            parts.append((choice + gumbels).argmax(0, keepdims=True))
            start += len(choice)
        return jnp.concatenate(parts, dtype=float)

    def log_probability(self, action: Array) -> Array:
        values, indices = jnp.split(action, [len(self.means)])
        result = -(0.5 * jnp.square((values - self.means) * jnp.exp(-self.log_spreads)) + self.log_spreads).sum()
        return result + sum(pick(choice, indices[which]) for which, choice in enumerate(self.choices))

    def divergence(self, other: Distribution) -> Array:
        """Kullback and Leibler's, of `other` from this, as if it had these spreads."""
        result = 0.5 * jnp.square((other.means - self.means) * jnp.exp(-self.log_spreads)).sum()
        pairs = zip(self.choices, other.choices, strict=True)
        return result + sum((jnp.exp(ours) * (ours - theirs)).sum() for ours, theirs in pairs)

    def entropy(self) -> Array:
        return self.log_spreads.sum() - sum((jnp.exp(choice) * choice).sum() for choice in self.choices)


def pick(values: Array, index: Array) -> Array:
    """`values[index]`, for an index that an action holds as a float."""
    return jnp.where(jnp.arange(len(values)) == index, values, 0.0).sum()
