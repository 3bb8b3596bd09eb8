"""Commands on their way to the actuators."""

import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from alula.core.spatial import Scalar, at_least


def taps(latency: Scalar, dt: Scalar, depth: int) -> Float[Array, " depth"]:
    """How much of a step each of the last `depth` commands is in force, the newest first."""
    steps = jnp.clip(latency / dt, 0, depth - 1)
    return at_least(1 - jnp.abs(jnp.arange(depth) - steps), 0.0)


def delay(
    sent: Float[Array, "depth-1 channels"], command: Float[Array, " channels"], taps: Float[Array, " depth"]
) -> tuple[Float[Array, "depth-1 channels"], Float[Array, " channels"]]:
    """The commands sent so far with this one first, and what reaches the actuators during this step."""
    line = jnp.concatenate([command[None], sent])
    return line[:-1], (taps[:, None] * line).sum(axis=0)
