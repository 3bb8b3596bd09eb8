"""Critics of continuous actions, and the slow copies that make their targets."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from alula.learn.adam import ADAM
from alula.learn.offpolicy import Batch, ReplaySettings
from alula.learn.replay import Transition
from alula.networks.mlp import MLP


class QCritics(NamedTuple):
    online: Sequence[MLP]
    target: Sequence[MLP]
    moments: Any

    @staticmethod
    def of(count: int, inputs: int, settings: ReplaySettings, rng: np.random.Generator) -> QCritics:
        critics = [settings.critic(inputs, rng) for _ in range(count)]
        return QCritics(critics, critics, ADAM.begin(critics))

    def fitted(self, batch: Batch, beyond: Array, settings: ReplaySettings, progress: Array) -> tuple[QCritics, Array]:
        """One gradient step nearer to the rewards and the value `beyond` them; and the errors before it."""
        wanted = batch.now.reward + batch.now.discount * beyond

        def loss(critics: Sequence[MLP]) -> tuple[Array, Array]:
            errors = values(critics, batch.now, batch.now.action) - wanted
            return (batch.weight * errors**2).mean(), errors.mean(0)

        gradient, errors = jax.grad(loss, has_aux=True)(self.online)
        online, moments = ADAM.descend(self.online, gradient, self.moments, settings.rate(progress))
        return QCritics(online, optax.incremental_update(online, self.target, settings.following), moments), errors


def values(critics: Sequence[MLP], at: Transition, actions: Array) -> Array:
    """A row for each critic."""
    inputs = jnp.concatenate([at.privileged, actions])
    return jnp.concatenate([jax.vmap(critic, -1, -1)(inputs) for critic in critics])
