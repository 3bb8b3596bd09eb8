"""Many worlds at once, with the batch axis last."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import accumulate
from math import prod
from typing import Any, Generic, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float

T = TypeVar("T")


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Packed(Generic[T]):
    """A batch of pytrees in one array, a column for each.

    A world has hundreds of scalars. As separate arrays, each would cost its own copy, store and select
    in every turn of a loop. Flags and counts are held as floats, so counts are exact up to 2**24.
    """

    rows: Float[Array, "rows batch"]
    structure: Any = field(metadata={"static": True})
    leaves: tuple[tuple[tuple[int, ...], np.dtype], ...] = field(metadata={"static": True})

    @staticmethod
    def of(tree: T) -> Packed[T]:
        leaves, structure = jax.tree.flatten(tree)
        rows = [lax.reshape(leaf.astype(float), (prod(leaf.shape[:-1]), leaf.shape[-1])) for leaf in leaves]
        layout = tuple((leaf.shape[:-1], leaf.dtype) for leaf in leaves)
        return Packed(lax.concatenate(rows, 0) if rows else jnp.zeros((0, 1)), structure, layout)

    def fetch(self) -> T:
        """Unpacked on the host, as NumPy arrays that the caller owns."""
        rows, ends = np.array(self.rows), accumulate(prod(shape) for shape, _ in self.leaves)
        leaves = (
            rows[end - prod(shape) : end].reshape(*shape, -1).astype(dtype, copy=False)
            for end, (shape, dtype) in zip(ends, self.leaves, strict=True)
        )
        return jax.tree.unflatten(self.structure, leaves)

    def unpack(self) -> T:
        parts = lax.split(self.rows, [prod(shape) for shape, _ in self.leaves]) if self.leaves else []
        leaves = (
            lax.reshape(part, (*shape, part.shape[-1])).astype(dtype)
            for part, (shape, dtype) in zip(parts, self.leaves, strict=True)
        )
        return jax.tree.unflatten(self.structure, leaves)
