"""Random numbers for each step of each world.

JAX's generator would take a quarter of a flight step's time, and on a CPU it is a loop that nothing can fuse with.
These are a counter, hashed with a key that JAX's generator made. A world's numbers depend on its key alone, so they
do not change with how the batch is shared between devices.
"""

from math import prod

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float, UInt32

Keys = UInt32[Array, "batch 2"]

GOLDEN = np.uint32(0x9E3779B9)  # 2³² over the golden ratio


def fold(keys: Keys, number: Array | int) -> Keys:
    """Other keys, for each number."""
    salt = _scramble(jnp.asarray(number, jnp.uint32) * GOLDEN + GOLDEN)
    first = _scramble(keys[..., 0] + salt) ^ keys[..., 1]
    return jnp.stack([first, _scramble(first - salt) + keys[..., 0]], -1)


def uniform(keys: Keys, *shape: int) -> Float[Array, "*shape batch"]:
    """Between 0 and 1, and never either."""
    counter = jnp.arange(1, prod(shape) + 1, dtype=jnp.uint32).reshape(*shape, 1)
    bits = _scramble(_scramble(counter * GOLDEN + keys[:, 0]) ^ keys[:, 1])
    return ((bits >> 9).astype(jnp.int32) + 0.5) * 2.0**-23


def normal(keys: Keys, *shape: int) -> Float[Array, "*shape batch"]:
    return 2**0.5 * lax.erf_inv(2 * uniform(keys, *shape) - 1)


def _scramble(bits: Array) -> Array:
    """One to one, and each input bit flips half of the output's. The constants are Wellons's lowbias32."""
    bits = (bits ^ (bits >> 16)) * np.uint32(0x7FEB352D)
    bits = (bits ^ (bits >> 15)) * np.uint32(0x846CA68B)
    return bits ^ (bits >> 16)
