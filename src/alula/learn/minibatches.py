"""Going over a window in parts, for learners that use only the newest steps.

Worlds are independent, so a part is some of the window's steps in every world, which is quick to copy. For a recurrent
policy it is every step of some of the worlds.
"""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, Self, TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax
from pydantic import Field, model_validator

from alula.core.policy import Policy
from alula.learn.experience import Steps
from alula.learn.learner import LearnerSettings

Carry = TypeVar("Carry")
Window = TypeVar("Window")


class MinibatchSettings(LearnerSettings):
    epochs: int = Field(4, ge=1, le=1000)
    """Passes over each window."""
    minibatches: int = Field(4, ge=1, le=5000)
    """Gradient steps in each pass."""

    @model_validator(mode="after")
    def _divides(self) -> Self:
        if self.horizon % self.minibatches or self.worlds % self.minibatches:
            raise ValueError(f"minibatches ({self.minibatches}) must divide both the horizon and the number of worlds")
        return self

    def divides(self, policy: Policy, worlds: int) -> bool:
        return not (policy.hidden_size and worlds % self.minibatches)


def sweep(
    step: Callable[[Carry, Window], tuple[Carry, Any]],
    carry: Carry,
    window: Window,
    key: Array,
    settings: MinibatchSettings,
    policy: Policy,
) -> tuple[Carry, Any]:
    """Scan `step` over shuffled parts of the window, whose leaves, like theirs, are `steps ... worlds`."""
    count, recurrent = settings.minibatches, policy.hidden_size > 0

    def part(values: Array, chosen: Array) -> Array:
        if recurrent:
            return values.reshape(*values.shape[:-1], values.shape[-1] // count, count)[..., chosen[0]]
        steps = jnp.moveaxis(values[chosen], 0, -2)
        return steps.reshape(1, *steps.shape[:-2], len(chosen) * values.shape[-1])

    size = count if recurrent else settings.horizon
    orders = jax.random.permutation(key, jnp.tile(jnp.arange(size), (settings.epochs, 1)), axis=1, independent=True)
    parts = orders.reshape(settings.epochs * count, -1)
    # No physics is in these steps, so a GPU may round its products.
    with jax.default_matmul_precision("tensorfloat32") if jax.default_backend() == "gpu" else nullcontext():
        return lax.scan(
            lambda carry, chosen: step(carry, jax.tree.map(lambda x: part(x, chosen), window)), carry, parts
        )


def outputs_over(policy: Policy, steps: Steps) -> Array:
    """The policy's outputs at each of these steps, with its hidden state worked out again from the first."""

    def advance(hidden: Array, step: tuple[Array, Array]) -> tuple[Array, Array]:
        observations, live = step
        hidden, outputs = jax.vmap(policy, -1, -1)(hidden, observations)
        return jnp.where(live, hidden, 0.0), outputs

    hidden, observations = steps.sight.hidden[0], steps.sight.observation
    if len(observations) == 1:
        return advance(hidden, (observations[0], steps.live[0]))[1][None]
    return lax.scan(advance, hidden, (observations, steps.live))[1]


def each_step(function: Callable[..., Any]) -> Callable[..., Any]:
    """From a function of one step of one world to one of a window."""
    return jax.vmap(jax.vmap(function, -1, -1))
