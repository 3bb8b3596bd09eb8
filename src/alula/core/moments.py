"""A running mean and variance."""

from __future__ import annotations

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

FURTHEST = 10.0  # standard deviations that an input may lie from the mean


class Moments(NamedTuple):
    mean: Array | np.ndarray
    variance: Array | np.ndarray
    batches: Array | np.ndarray

    @staticmethod
    def blank(*shape: int) -> Moments:
        """Leaves values as they are, until the first batch."""
        return Moments(np.zeros(shape, np.float32), np.ones(shape, np.float32), np.zeros((), np.float32))

    @property
    def deviation(self) -> Array:
        """With a floor well above the rounding of the mean, so that a constant stays near zero."""
        return jnp.sqrt(self.variance + jnp.square(1e-4 * self.mean) + 1e-12)

    def standardize(self, values: Array) -> Array:
        fixed = lax.stop_gradient(self)
        return jnp.clip((values - fixed.mean) * (1 / fixed.deviation), -FURTHEST, FURTHEST)

    def merged(self, mean: Array, variance: Array) -> Moments:
        """With one more batch."""
        share, shift = 1 / (self.batches + 1), mean - self.mean
        variance = (1 - share) * (self.variance + share * shift * shift) + share * variance
        return Moments(self.mean + share * shift, variance, self.batches + 1)
