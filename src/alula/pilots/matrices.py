"""Small matrices, in plain operations that batch well and export."""

import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

Matrix = Float[Array, "rows columns"]


def invert(matrix: Matrix) -> Matrix:
    """A positive definite one, by Gauss-Jordan elimination. LAPACK would be called once for every world."""
    for index, pivot in enumerate(np.eye(len(matrix), dtype=bool)):
        row = jnp.where(pivot, 1.0, matrix[index]) / matrix[index, index]
        matrix = jnp.where(pivot[:, None], row, jnp.where(pivot, 0.0, matrix) - matrix[:, index, None] * row)
    return matrix
