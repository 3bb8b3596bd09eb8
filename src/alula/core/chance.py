"""Random draws that compile quickly."""

from typing import TypeVar

import jax
import jax.numpy as jnp
from jax import Array

from alula.core import noise
from alula.core.spatial import Scalar, Vec

T = TypeVar("T")


class Dice:
    """Scalar draws from one key.

    Every call to a generator adds its whole hash to the program, and an episode needs about a
    hundred numbers. These are dealt from blocks.
    """

    BLOCK = 128

    def __init__(self, key: Array) -> None:
        self._keys = jax.random.key_data(key)[None]
        self._dealt = self._arrays = 0

    def uniform(self, low: Scalar = -1.0, high: Scalar = 1.0) -> Array:
        block, index = divmod(self._dealt, self.BLOCK)
        if index == 0:
            self._block = noise.uniform(noise.fold(self._keys, block), self.BLOCK)[:, 0]
        self._dealt += 1
        return low + (high - low) * self._block[index]

    def uniforms(self, count: int) -> Array:
        """So many at once, from 0 to 1."""
        self._arrays += 1
        return noise.uniform(noise.fold(self._keys, 2**31 + self._arrays), count)[:, 0]

    def normal(self) -> Array:
        return 2**0.5 * jax.lax.erf_inv(self.uniform() * (1 - 1e-6))

    def factor(self, spread: Scalar) -> Array:
        """A factor within `1 ± spread`."""
        return 1 + spread * self.uniform()

    def sign(self) -> Array:
        return jnp.where(self.uniform() < 0, -1.0, 1.0)

    def row(self, table: T) -> T:
        """One of the rows that each leaf has."""
        row = self.uniform(0.0, len(jax.tree.leaves(table)[0])).astype(int)
        return jax.tree.map(lambda rows: jnp.asarray(rows)[row], table)

    def cube(self) -> Vec:
        """A point with each coordinate within ±1."""
        return Vec(self.uniform(), self.uniform(), self.uniform())

    def bearing(self) -> Vec:
        """A level unit vector."""
        angle = self.uniform(-jnp.pi, jnp.pi)
        return Vec(jnp.cos(angle), jnp.sin(angle), 0.0)

    def direction(self) -> Vec:
        """A unit vector, uniform over the sphere."""
        height = self.uniform()
        return (self.bearing() * jnp.sqrt(1 - height * height)).raised(height)
