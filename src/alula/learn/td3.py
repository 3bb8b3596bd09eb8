"""Twin delayed deep deterministic policy gradient (Fujimoto et al., 2018), and DDPG (Lillicrap et al., 2016)."""

from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array, lax
from pydantic import Field

from alula.core.policy import Policy
from alula.learn.adam import ADAM
from alula.learn.experience import Sight
from alula.learn.offpolicy import ActorCritic, Batch, ReplaySettings, outputs_for
from alula.learn.qcritics import QCritic, QCritics, values

MOST_SMOOTHING = 2.5  # standard deviations


class Td3Settings(ReplaySettings):
    spread: float = Field(0.3, ge=0, le=2)
    """The standard deviation of exploration at the start; it falls to a third."""
    smoothing: float = Field(0.1, ge=0, le=2)
    """That of the noise on a target's action."""
    delay: int = Field(2, ge=1, le=100)
    """The critics' gradient steps for each of the policy's."""
    policy_rate: float = Field(1.0, gt=0, le=10)
    """The policy's learning rate, over the critics'."""
    restraint: float = Field(0.0, ge=0)
    """The cost of an action's mean square, in units of value. It keeps a young critic from driving it to a limit."""
    ddpg: bool = False
    """One critic, with no smoothing and no delay."""


class Common(NamedTuple):
    critics: QCritics
    target: Any  # the policy's network, following slowly
    moments: Any


class Td3(ActorCritic):
    defaults: ClassVar[Td3Settings] = Td3Settings(updates=200)

    settings: Td3Settings

    def prepare(self, policy: Policy, inputs: int, rng: np.random.Generator) -> Common:
        critics = [self.critic(inputs + self.task.actions.continuous, rng) for _ in range(2 - self.settings.ddpg)]
        return Common(QCritics.of(critics), policy.network, ADAM.begin(policy.network))

    def critic(self, inputs: int, rng: np.random.Generator) -> QCritic:
        return QCritic(self.settings.critic(inputs, rng))

    def explore(self, common: Common, outputs: Array, sight: Sight, normals: Array, progress: Array) -> Array:
        return jnp.clip(outputs + self.settings.spread * (1 - progress * 2 / 3) * normals[:-1], -1, 1)

    def improve(self, policy: Policy, common: Common, batch: Batch, progress: Array) -> tuple[Policy, Common, Array]:
        settings, (critics, target, moments) = self.settings, common
        following = outputs_for(replace(policy, network=target), batch.then.observation)
        if not settings.ddpg:
            following += settings.smoothing * jnp.clip(batch.normals[0], -MOST_SMOOTHING, MOST_SMOOTHING)
        then = batch.then._replace(action=jnp.clip(following, -1, 1))
        beyond = values(critics.target, then, then.action).min(0)
        critics, errors = critics.fitted(batch, beyond, settings, progress)

        def loss(network: Any) -> Array:
            actions = outputs_for(replace(policy, network=network), batch.now.observation)
            return settings.restraint * (actions**2).mean() - values(critics.online[:1], batch.now, actions).mean()

        def climb(network: Any, moments: Any) -> tuple[Any, Any]:
            return ADAM.descend(
                network, jax.grad(loss)(network), moments, settings.policy_rate * settings.rate(progress)
            )

        due = batch.number % (1 if settings.ddpg else settings.delay) == 0
        network, moments = lax.cond(due, climb, lambda *same: same, policy.network, moments)
        network = settings.once_warm(progress, network, policy.network)
        target = optax.incremental_update(network, target, settings.following)
        return replace(policy, network=network), Common(critics, target, moments), errors
