"""Stepping a batch of worlds one call at a time, for a caller on the host that chooses the actions."""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from alula.core import noise
from alula.core.batch import Packed
from alula.core.episodes import Stock, blank, restart
from alula.core.rollout import Worlds
from alula.core.spatial import finite
from alula.core.task import Task, World

PADDED = 256  # worlds, from which a batch is padded
LINE = 16  # floats in a cache line


class Seen(NamedTuple):
    observation: Any
    mask: Any
    alive: Any
    central: Any  # what each of several agents' critics sees


class Step(NamedTuple):
    """Each has the batch axis last."""

    seen: Seen
    reward: Any
    failed: Any
    timed_out: Any  # never together with `failed`
    figures: dict[str, Any]  # the metrics and the reward's terms
    final: Any = None  # the observation before any restart in this same step


class _Carry(NamedTuple):
    worlds: Worlds
    stock: Stock
    context: Packed  # with this step's noise
    keys: Array  # of this step's noise
    ended: Array


class Stepper:
    """An episode that ends restarts in the "next" step, whose action it ignores; in the "same" step; or "never"."""

    def __init__(self, task: Task, count: int, restarting: str) -> None:
        # NumPy cannot index a task's tables by a traced number.
        task = jax.tree.map(lambda leaf: jnp.asarray(leaf) if np.ndim(leaf) else leaf, task)
        # Rows that lie an odd number of cache lines apart do not push each other out of the cache.
        self._task, self._count, self._lanes = task, count, count if count < PADDED else (-(-count // LINE) | 1) * LINE
        self._reset = jax.jit(partial(_reset, task), donate_argnums=0)
        self._step = jax.jit(partial(_step, task, restarting), donate_argnums=0)
        self._actions = np.zeros((*task.actions.axes, task.actions.size, self._lanes), np.float32)
        self._carry: _Carry | None = None

    @property
    def started(self) -> bool:
        return self._carry is not None

    def reset(self, rng: np.random.Generator, chosen: np.ndarray) -> Seen:
        """The chosen worlds; all of them, the first time."""
        keys: Any = np.resize(rng.integers(2**32, size=(self._count, 4), dtype=np.uint32), (self._lanes, 4)).T
        if self._carry is None:
            chosen, worlds = np.ones(self._count, bool), jax.device_get(blank(self._task, count=self._lanes))
            context = jax.eval_shape(partial(_observe, self._task), worlds, keys[:2])[0]
            context = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), context)
            used: Any = np.ones(self._lanes, bool)
            self._carry = _Carry(worlds, Stock(worlds, keys[:2], used), context, keys[:2], used)
        self._carry, seen = self._reset(self._carry, np.resize(chosen, self._lanes), [keys[:2], keys[2:]])
        return seen.fetch(self._count)

    def step(self, actions: np.ndarray) -> Step:
        """`actions` has a row for each world."""
        self._actions[..., : self._count] = np.moveaxis(actions, 0, -1)
        self._carry, step = self._step(self._carry, self._actions)
        return step.fetch(self._count)

    def worlds(self) -> list[World]:
        assert self._carry is not None
        worlds = World(self._carry.worlds.episode.fetch(self._count), self._carry.worlds.state.fetch(self._count))
        return [jax.tree.map(lambda leaf, index=index: leaf[..., index], worlds) for index in range(self._count)]


def _observe(task: Task, worlds: Worlds, keys: Array) -> tuple[Packed, Seen]:
    draws = noise.normal(keys.T, task.noise_size)
    view = jax.vmap(task.observe, -1, -1)(worlds.unpack(), draws)
    seen = finite(view.observations["actor"])
    central = finite(view.observations.get("critic", seen)) if task.actions.agents else None
    return Packed.of((view.context, draws)), Seen(seen, view.mask, view.alive, central)


def _reset(task: Task, carry: _Carry, chosen: Array, fresh: list[Array]) -> tuple[_Carry, Packed[Seen]]:
    stock = carry.stock._replace(keys=jnp.where(chosen, fresh[0], carry.stock.keys), used=carry.stock.used | chosen)
    worlds, stock = restart(task, carry.worlds, stock, chosen)
    keys = jnp.where(chosen, fresh[1], carry.keys)
    context, seen = _observe(task, worlds, keys)
    return _Carry(worlds, stock, context, keys, carry.ended & ~chosen), Packed.of(seen)


def _step(task: Task, restarting: str, carry: _Carry, actions: Array) -> tuple[_Carry, Packed[Step]]:
    worlds, stock, context, keys, waiting = carry
    actions, (plan, draws) = jax.vmap(task.actions.clipped, -1, -1)(actions), context.unpack()
    state, outcome = jax.vmap(task.advance, -1, -1)(worlds.unpack(), plan, actions, draws)
    worlds, keys = worlds._replace(state=Packed.of(state, len(waiting))), noise.fold(keys.T, 0).T

    # A world that is no longer finite must not poison a learner with its last step.
    figures = outcome.metrics | {f"reward/{name}": term for name, term in outcome.rewards.items()}
    results = finite(outcome.reward), outcome.failed, outcome.timed_out & ~outcome.failed, jax.tree.map(finite, figures)
    # Once all have read the episodes, a restart can write over them and need not copy them.
    worlds, results = lax.optimization_barrier((worlds, results))
    if restarting == "next":
        worlds, stock = restart(task, worlds, stock, waiting)
        results = jax.tree.map(lambda values: jnp.where(waiting, jnp.zeros_like(values), values), results)
    ended, (context, seen), final = results[1] | results[2], _observe(task, worlds, keys), None
    if restarting == "same":
        (worlds, stock), final = restart(task, worlds, stock, ended), seen.observation
        context, seen = lax.cond(ended.any(), lambda: _observe(task, worlds, keys), lambda: (context, seen))
    return _Carry(worlds, stock, context, keys, ended), Packed.of(Step._make([seen, *results, final]))
