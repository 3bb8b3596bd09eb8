"""The policy: for each fold, a network that moves the fold's tuned threshold."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from alula.core.policy import Policy
from alula.core.traces import stored_jit
from alula.networks.mlp import MLP
from alula.tasks.operations.engines.folds import FEATURES
from alula.tasks.operations.engines.histories import FOLDS

WIDTH, GAIN = 8, 2.0
ROWS = 4096  # in one call


class Urges(eqx.Module):
    """An observation is a flag for each fold, then its `FEATURES`. A fold's engines move only its own network."""

    folds: list[MLP]

    def __call__(self, seen: Array) -> Array:
        margin, others = seen[FOLDS], seen[FOLDS + 1 :]
        shift = seen[:FOLDS] @ jnp.stack([network(others) for network in self.folds])
        return jnp.tanh(GAIN * (margin + shift))


def untrained(rng: np.random.Generator) -> Policy:
    return Policy(Urges([MLP((FEATURES - 1, WIDTH, 1), rng) for _ in range(FOLDS)]))


def urges(policy: Policy, fold: int, seen: list[np.ndarray]) -> list[np.ndarray]:
    """For each engine, the action after each reading. Above 0, it is changed."""
    rows = np.vstack(seen)
    rows = np.hstack([np.tile(np.eye(FOLDS)[fold], (len(rows), 1)), rows]).astype(np.float32)
    parts = np.resize(rows, (-(-len(rows) // ROWS), ROWS, rows.shape[1]))
    actions = np.concatenate([_urges(policy, part) for part in parts])
    return np.split(actions, np.cumsum([len(each) for each in seen]))[:-1]


@stored_jit
def _urges(policy: Policy, rows: Array) -> Array:
    return jax.vmap(policy, (None, 0))(jnp.zeros(0), rows)[1][:, 0]
