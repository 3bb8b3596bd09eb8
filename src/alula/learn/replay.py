"""A ring of the latest windows, from which each world draws its own past steps."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float, Int

from alula.core.batch import Packed
from alula.learn.experience import Sight, Steps

Slots = Int[Array, "... worlds"]


class Transition(NamedTuple):
    observation: Array
    privileged: Array
    mask: Array | None
    action: Array
    reward: Array  # discounted, over `ahead` steps
    discount: Array  # of the value of what follows them; zero after a failure
    ahead: Array


def transitions(steps: Steps, last: Sight, discount: float, lookahead: int) -> Packed[Transition]:
    """One for each step, over up to `lookahead` steps; and a last one that only holds what followed the window."""

    def later(values: Array, by: int) -> Array:
        return jnp.concatenate([values[by:], jnp.zeros_like(values[:by])])

    ends = steps.failed | steps.timed_out
    reward, carried, ahead, going = 0.0 * steps.reward, 1.0 + 0 * steps.reward, 0 * steps.reward, steps.live
    for by in range(min(lookahead, len(ends))):
        going &= later(steps.live, by)
        reward += jnp.where(going, carried * later(steps.reward, by), 0.0)
        carried *= jnp.where(going, discount * ~later(steps.failed, by), 1.0)
        ahead, going = ahead + going, going & ~later(ends, by)
    sight = jax.tree.map(lambda window, after: jnp.concatenate([window, after[None]]), steps.sight, last)
    taken = (jnp.concatenate([each, jnp.zeros_like(each[:1])]) for each in (steps.action, reward, carried, ahead))
    return jax.vmap(Packed.of)(Transition(sight.observation, sight.privileged, sight.mask, *taken))


class Replay(NamedTuple):
    rows: Float[Array | np.ndarray, "slots worlds*width"]  # a transition's numbers lie together
    priorities: Float[Array | np.ndarray, "slots worlds"]  # zero where there is no step

    @staticmethod
    def empty(slots: int, worlds: int, width: int) -> Replay:
        return Replay(np.zeros((slots, worlds * width), np.float32), np.zeros((slots, worlds), np.float32))

    def holding(self, window: Packed[Transition], live: Array, number: Array) -> Replay:
        """With the window of this number in place of the oldest. Its steps get their world's highest priority."""
        rows = window.rows.mT.reshape(len(window.rows), -1)
        start = number % (len(self.rows) // len(rows)) * len(rows)
        highest = self.priorities.max(0)
        priorities = jnp.pad(live, ((0, 1), (0, 0))) * jnp.where(highest > 0, highest, 1.0)
        return Replay(
            *(lax.dynamic_update_slice_in_dim(*pair, start, 0) for pair in zip(self, (rows, priorities), strict=True))
        )

    def draw(self, uniforms: Float[Array, "... worlds"]) -> tuple[Slots, Array]:
        """Slots by their priority, and for each its chance over that of an even draw."""
        totals = jnp.cumsum(self.priorities, 0)
        slots = jax.vmap(jnp.searchsorted, -1, -1)(totals, uniforms * totals[-1])
        chances = self.priorities[slots, jnp.arange(slots.shape[-1])] / totals[-1]
        return slots, chances * (self.priorities > 0).sum(0)

    def read(self, slots: Int[Array, "draws worlds"], like: Packed[Transition]) -> tuple[Transition, Transition]:
        """The transitions in these slots, and those that they lead to, each as one batch."""
        worlds = slots.shape[-1]
        rows = jnp.reshape(self.rows, (len(self.rows) * worlds, -1))

        def at(places: Array) -> Transition:
            return replace(like, rows=rows.at[places].get(mode="clip").T).unpack()

        places = (slots * worlds + jnp.arange(worlds)).ravel()
        first = at(places)
        return first, at(places + first.ahead.astype(int) * worlds)

    def ranked(self, slots: Slots, priorities: Array) -> Replay:
        where = slots, jnp.arange(slots.shape[-1])
        held = jnp.asarray(self.priorities)
        return self._replace(priorities=held.at[where].set(jnp.where(held[where] > 0, priorities, 0.0)))
