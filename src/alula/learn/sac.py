"""Soft actor-critic, with a learned temperature (Haarnoja et al., 2018).

The policy's action is the centre of the distribution. Its spread comes from a small network that only training uses.
"""

from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from pydantic import Field

from alula.core.policy import Policy
from alula.learn import team
from alula.learn.adam import ADAM
from alula.learn.experience import Sight
from alula.learn.offpolicy import ActorCritic, Batch, ReplaySettings, outputs_for
from alula.learn.qcritics import QCritic, QCritics, values
from alula.learn.replay import Transition
from alula.networks.mlp import MLP

SPREAD_WIDTH = 16
LOG_SPREAD = (-1.0, 3.0)  # its centre, and how far it can go each way
TEMPERATURE_RATE = 3e-3  # of its logarithm, for each nat by which the entropy is off
EDGE = 1 - 1e-6  # keeps arctanh finite


class SacSettings(ReplaySettings):
    policy_rate: float = Field(0.35, gt=0, le=10)
    """The policy's learning rate, over the critics'."""
    entropy: float = -1.0
    """The entropy that the temperature steers to, in nats for each action."""
    temperature: float = Field(0.01, gt=0)
    """At the start, in units of value for each nat."""


class Common(NamedTuple):
    critics: QCritics
    spread: MLP
    log_temperature: Any
    moments: Any


class Sac(ActorCritic):
    defaults: ClassVar[SacSettings] = SacSettings(updates=200)

    settings: SacSettings

    def prepare(self, policy: Policy, inputs: int, rng: np.random.Generator) -> Common:
        actions = self.task.actions.continuous
        spread = MLP((inputs, SPREAD_WIDTH, actions), rng, bounded=actions, relu=True)
        critics = QCritics.of([QCritic(self.settings.critic(inputs + actions, rng)) for _ in range(2)])
        return Common(
            critics, spread, np.log(self.settings.temperature, dtype=np.float32), ADAM.begin((policy.network, spread))
        )

    def explore(self, common: Common, outputs: Array, sight: Sight, normals: Array, progress: Array) -> Array:
        return _sample(outputs, common.spread(sight.privileged), normals[:-1])[0]

    def improve(self, policy: Policy, common: Common, batch: Batch, progress: Array) -> tuple[Policy, Common, Array]:
        settings, (critics, spread, log_temperature, moments) = self.settings, common

        def soft_value(weights: tuple[Any, MLP], judges: Any, at: Transition, normals: Array) -> tuple[Array, Array]:
            centres = outputs_for(replace(policy, network=weights[0]), at.observation)
            actions, surprise = _sample(centres, jax.vmap(weights[1], -1, -1)(at.privileged), normals)
            return values(judges, at, actions).min(0) + jnp.exp(log_temperature) * surprise, surprise

        weights = policy.network, spread
        beyond, _ = soft_value(weights, critics.target, batch.then, batch.normals[0])
        critics, errors = critics.fitted(batch, beyond, settings, progress)

        def loss(weights: tuple[Any, MLP]) -> tuple[Array, Array]:
            value, surprise = soft_value(weights, critics.online, batch.now, batch.normals[1])
            return -value.mean(), lax.stop_gradient(surprise.mean())

        gradient, entropy = jax.grad(loss, has_aux=True)(weights)
        (network, spread), moments = ADAM.descend(
            weights, gradient, moments, settings.policy_rate * settings.rate(progress)
        )
        shortfall = settings.entropy - team.average(entropy) / self.task.actions.continuous
        log_temperature += TEMPERATURE_RATE * jnp.clip(shortfall, -1, 1)
        policy = replace(policy, network=settings.once_warm(progress, network, policy.network))
        return policy, Common(critics, spread, log_temperature, moments), errors


def _sample(centres: Array, spreads: Array, normals: Array) -> tuple[Array, Array]:
    """A draw from a normal distribution squashed by tanh, and the negative logarithm of its density."""
    log_spreads = LOG_SPREAD[0] + LOG_SPREAD[1] * spreads
    drawn = jnp.arctanh(jnp.clip(centres, -1, 1) * EDGE) + jnp.exp(log_spreads) * normals
    log_slopes = 2 * (np.log(2) - drawn - jax.nn.softplus(-2 * drawn))
    return jnp.tanh(drawn), (0.5 * (normals**2 + np.log(2 * np.pi)) + log_spreads + log_slopes).sum(0)
