"""A critic's targets."""

import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Bool, Float

Steps = Float[Array, "steps batch"]


def lambda_returns(
    rewards: Steps,
    next_values: Steps,
    failed: Bool[Array, "steps batch"],
    timed_out: Bool[Array, "steps batch"],
    discount: Array | float,
    trace: Array | float,
) -> Steps:
    """TD(λ) returns. Nothing follows a failure, but a time limit is followed by the value of where it struck."""

    def back(later: Array, step: tuple[Array, ...]) -> tuple[Array, Array]:
        reward, value, failure, cut = step
        future = jnp.where(cut, value, value + trace * (later - value))
        returned = reward + discount * jnp.where(failure, 0.0, future)
        return returned, returned

    return lax.scan(back, next_values[-1], (rewards, next_values, failed, timed_out), reverse=True)[1]
