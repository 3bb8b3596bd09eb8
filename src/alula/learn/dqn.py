"""Deep Q-learning: double (van Hasselt et al., 2016), dueling (Wang et al., 2016), n-step and prioritized.

The policy's preferences are the advantages of its options. The value of the state has a network of its own.
"""

from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from jax.scipy.special import ndtr
from pydantic import Field

from alula.core.policy import Policy
from alula.core.task import Task
from alula.learn.adam import ADAM
from alula.learn.distribution import pick
from alula.learn.experience import Sight
from alula.learn.offpolicy import Batch, OffPolicy, ReplaySettings, outputs_for
from alula.learn.replay import Transition
from alula.networks.mlp import MLP

SETTLING = 0.5  # share of the training over which exploration falls


class DqnSettings(ReplaySettings):
    exploration: float = Field(0.05, ge=0, le=1)
    """The share of actions that are random, once it has fallen from all of them."""
    double: bool = True
    """Choose a target's action with the newest network, and value it with the slow one."""
    dueling: bool = True
    """Learn the state's value apart from the options' advantages."""


class Common(NamedTuple):
    value: MLP | None
    target: tuple[Any, MLP | None]
    moments: Any


class Dqn(OffPolicy):
    defaults: ClassVar[DqnSettings] = DqnSettings(updates=200, priority=0.6)

    settings: DqnSettings

    @staticmethod
    def objection(task: Task, policy: Policy) -> str | None:
        if task.actions.continuous or len(task.actions.choices) != 1:
            return "needs an action that is a single choice"
        return OffPolicy.objection(task, policy)

    def prepare(self, policy: Policy, inputs: int, rng: np.random.Generator) -> Common:
        weights = policy.network, self.valuer(inputs, rng)
        return Common(weights[1], weights, ADAM.begin(weights))

    def valuer(self, inputs: int, rng: np.random.Generator) -> MLP | None:
        return self.settings.critic(inputs, rng) if self.settings.dueling else None

    def worth(self, valuer: MLP | None, at: Transition, advantages: Array, options: Array) -> Array:
        """The value of taking each of these options."""
        taken = jax.vmap(pick, -1)(advantages, options)
        return jax.vmap(valuer, -1, -1)(at.privileged)[0] + taken - advantages.mean(0) if valuer else taken

    def explore(self, common: Common, outputs: Array, sight: Sight, normals: Array, progress: Array) -> Array:
        share = jnp.maximum(0.0 if self.settings.start else 1 - progress / SETTLING, self.settings.exploration)
        return self.task.actions.best(jnp.where(ndtr(normals[-1]) < share, normals[:-1], outputs), sight.mask)

    def improve(self, policy: Policy, common: Common, batch: Batch, progress: Array) -> tuple[Policy, Common, Array]:
        settings, weights = self.settings, (policy.network, common.value)

        def advantages(network: Any, at: Transition) -> Array:
            return outputs_for(replace(policy, network=network), at.observation)

        following = advantages(common.target[0], batch.then)
        ranking = outputs_for(policy, batch.then.observation) if settings.double else following
        best = jax.vmap(self.task.actions.best, -1, -1)(ranking, batch.then.mask)
        wanted = batch.now.reward + batch.now.discount * self.worth(common.target[1], batch.then, following, best[0])

        def loss(weights: tuple[Any, MLP | None]) -> tuple[Array, Array]:
            # Squared, as a Huber loss would seek the median and so make light of rare disasters.
            errors = self.worth(weights[1], batch.now, advantages(weights[0], batch.now), batch.now.action[0]) - wanted
            return (batch.weight * errors**2).mean(), errors

        gradient, errors = jax.grad(loss, has_aux=True)(weights)
        (network, value), moments = ADAM.descend(weights, gradient, common.moments, settings.rate(progress))
        network = settings.once_warm(progress, network, policy.network)
        target = optax.incremental_update((network, value), common.target, settings.following)
        return replace(policy, network=network), Common(value, target, moments), errors
