"""Policies made of policies, for games: their observations begin with the agent's side and its side's coin."""

from dataclasses import replace
from typing import Any, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from alula.core.policy import Hidden, Policy, Recurrent

SIDE, COIN = 0, 1


def without_coin(observation: Array) -> Array:
    return observation * (np.arange(observation.shape[-1]) != COIN)


class Pool(Recurrent):
    """A mixed strategy: each side's coin picks the member that plays for it, throughout an episode."""

    members: Policy  # every leaf has a first axis for them
    odds: Float[Array | np.ndarray, "2 members"]
    memory: int = eqx.field(static=True)

    @classmethod
    def of(cls, first: Policy, size: int) -> Self:
        members = jax.tree.map(lambda leaf: np.stack([leaf] * size), first)
        return cls(members, np.eye(size, dtype=np.float32)[[0, 0]], first.hidden_size)

    @property
    def hidden_size(self) -> int:
        return self.memory

    def member(self, index: Any) -> Policy:
        return jax.tree.map(lambda leaves: leaves[index], self.members)

    def only(self, index: Any) -> Self:
        """A pool of this one member."""
        members = jax.tree.map(lambda leaf: leaf[None], self.member(index))
        return replace(self, members=members, odds=np.ones((2, 1), np.float32))

    def holding(self, index: Any, member: Policy) -> Self:
        return replace(self, members=jax.tree.map(lambda old, new: old.at[index].set(new), self.members, member))

    def __call__(self, hidden: Hidden, x: Array) -> tuple[Hidden, Array]:
        # In a batch it is quicker to ask every member than to fetch each agent's own weights.
        answers = jax.vmap(lambda member: member(hidden, without_coin(x)))(self.members)
        odds, places = jnp.where(x[SIDE] > 0.5, self.odds[1], self.odds[0]), np.arange(self.odds.shape[1])
        reached = np.tri(len(places), dtype=np.float32) @ odds
        chosen = places == (reached < jnp.clip(x[COIN], 1e-6, 1 - 1e-6) * reached[-1]).sum(dtype=float)
        return jax.tree.map(lambda rows: jnp.where(chosen[:, None], rows, 0.0).sum(0), answers)


class Versus(Recurrent):
    """One policy for each side."""

    first: Policy
    second: Policy

    @property
    def hidden_size(self) -> int:
        return self.first.hidden_size + self.second.hidden_size

    def __call__(self, hidden: Hidden, x: Array) -> tuple[Hidden, Array]:
        ours, theirs = jnp.split(hidden, [self.first.hidden_size])
        (ours, first), (theirs, second) = self.first(ours, x), self.second(theirs, x)
        return jnp.concatenate([ours, theirs]), jnp.where(x[SIDE] > 0.5, second, first)
