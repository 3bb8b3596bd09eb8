"""Critics of continuous actions, and the slow copies that make their targets."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jax import Array

from alula.learn.adam import ADAM
from alula.learn.offpolicy import Batch, ReplaySettings
from alula.learn.replay import Transition
from alula.networks.mlp import MLP


class QCritic(eqx.Module):
    network: MLP

    def __call__(self, at: Transition, actions: Array) -> Array:
        """One row: the value of each of these actions."""
        return jax.vmap(self.network, -1, -1)(jnp.concatenate([at.privileged, actions]))


class QCritics(NamedTuple):
    online: Sequence[QCritic]
    target: Sequence[QCritic]
    moments: Any

    @staticmethod
    def of(critics: Sequence[QCritic]) -> QCritics:
        return QCritics(critics, critics, ADAM.begin(critics))

    def fitted(self, batch: Batch, beyond: Array, settings: ReplaySettings, progress: Array) -> tuple[QCritics, Array]:
        """One gradient step nearer to the rewards and the value `beyond` them; and the errors before it."""
        wanted = batch.now.reward + batch.now.discount * beyond

        def loss(critics: Sequence[QCritic]) -> tuple[Array, Array]:
            errors = values(critics, batch.now, batch.now.action) - wanted
            return (batch.weight * errors**2).mean(), errors.mean(0)

        gradient, errors = jax.grad(loss, has_aux=True)(self.online)
        online, moments = ADAM.descend(self.online, gradient, self.moments, settings.rate(progress))
        return QCritics(online, optax.incremental_update(online, self.target, settings.following), moments), errors


def values(critics: Sequence[QCritic], at: Transition, actions: Array) -> Array:
    """A row for each critic."""
    return jnp.concatenate([critic(at, actions) for critic in critics])
