"""Critics, the unit in which they value, and their targets."""

from __future__ import annotations

from typing import NamedTuple, TypeVar

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Bool, Float
from pydantic import Field

from alula.core.moments import Moments
from alula.core.spatial import select
from alula.learn import team
from alula.learn.experience import Steps
from alula.learn.learner import LearnerSettings
from alula.networks.mlp import MLP

LARGEST = 100.0  # reward, in units of value: beyond it, a world has diverged
WARMING = 0.1  # share of the training

T = TypeVar("T")
Values = Float[Array, "steps batch"]


class CriticSettings(LearnerSettings):
    discount: float = Field(0.99, gt=0, lt=1)
    """Per step."""
    critic_width: int = Field(64, ge=1, le=4096)
    """Units in each of a critic's two hidden layers."""

    def critic(self, inputs: int, rng: np.random.Generator) -> MLP:
        return MLP((inputs, self.critic_width, self.critic_width, 1), rng, relu=True)

    def once_warm(self, progress: Array, changed: T, unchanged: T) -> T:
        """A policy from an earlier run is left alone until the new critic has learned enough not to spoil it."""
        return select(progress >= WARMING, changed, unchanged) if self.start else changed


class Units(NamedTuple):
    """Running scales, with which a critic need not care how large a task's observations and rewards are."""

    seen: Moments
    rewards: Moments
    failing: Moments

    @staticmethod
    def blank(inputs: int) -> Units:
        return Units(Moments.blank(inputs), Moments.blank(), Moments.blank())

    def after(self, steps: Steps) -> Units:
        values, tame = (
            (steps.sight.privileged, steps.reward, 1.0 * steps.failed),
            team.tame(steps.sight.privileged, steps.live),
        )
        return Units(*(team.track(*pair, tame) for pair in zip(self, values, strict=True)))

    def reward(self, earned: Array, carried: Array, discount: float) -> Array:
        """The reward under which values lie about zero and vary by about 1, and rank every policy as before.

        `carried` is the discount on the value that follows what was `earned`: zero after a failure.
        """
        lasting = discount * (1 - self.failing.mean)
        typical = self.rewards.mean / (1 - lasting)
        size = jnp.sqrt((self.rewards.variance + self.rewards.mean**2 + 1e-20) / (1 - lasting**2))
        return jnp.clip((earned - typical * (1 - carried)) / size, -LARGEST, LARGEST)


def lambda_returns(
    rewards: Values,
    next_values: Values,
    failed: Bool[Array, "steps batch"],
    timed_out: Bool[Array, "steps batch"],
    discount: Array | float,
    trace: Array | float,
) -> Values:
    """TD(λ) returns. Nothing follows a failure, but a time limit is followed by the value of where it struck."""

    def back(later: Array, step: tuple[Array, ...]) -> tuple[Array, Array]:
        reward, value, failure, cut = step
        future = jnp.where(cut, value, value + trace * (later - value))
        returned = reward + discount * jnp.where(failure, 0.0, future)
        return returned, returned

    return lax.scan(back, next_values[-1], (rewards, next_values, failed, timed_out), reverse=True)[1]
