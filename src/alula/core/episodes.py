"""Fresh episodes in place of those that have ended."""

from __future__ import annotations

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Bool, UInt32

from alula.core import noise
from alula.core.rollout import Worlds, reset
from alula.core.spatial import select
from alula.core.task import Task, View
from alula.core.traces import stored_jit

MOST_TURNS = 8  # of copying a few columns; for more, it is quicker to go over them all


class Stock(NamedTuple):
    """Each world's next episode, drawn ahead: few end in any one step, and a few cost as much to draw as hundreds."""

    spares: Worlds
    keys: UInt32[Array, "2 batch"]
    used: Bool[Array, " batch"]

    @staticmethod
    def empty(like: Worlds, rng: np.random.Generator) -> Stock:
        count = like.hidden.shape[-1]
        return Stock._make([like, rng.integers(2**32, size=(2, count), dtype=np.uint32), np.ones(count, bool)])


def restart(task: Task, worlds: Worlds, stock: Stock, ended: Bool[Array, " batch"]) -> tuple[Worlds, Stock]:
    """Each episode comes from its world's own chain of keys, whatever the other worlds do."""
    count = len(ended)
    few = 1 if count <= 2048 else count // 256

    def refill(stock: Stock) -> Stock:
        keys = jnp.where(stock.used, noise.fold(stock.keys.T, 0).T, stock.keys)
        return Stock(reset(task, keys.T, len(worlds.hidden) // task.actions.crowd), keys, jnp.zeros(count, bool))

    def copy_many(carry: tuple[Worlds, Array]) -> tuple[Worlds, Array]:
        return select(carry[1], stock.spares, carry[0]), jnp.zeros(count, bool)

    def copy_few(carry: tuple[Worlds, Array]) -> tuple[Worlds, Array]:
        worlds, waiting = carry
        first = jnp.where(waiting, jnp.arange(count), count).min(keepdims=True)
        columns = first if few == 1 else jnp.nonzero(waiting, size=few, fill_value=first[0])[0]
        worlds = jax.tree.map(lambda old, spare: old.at[:, columns].set(spare[:, columns]), worlds, stock.spares)
        return worlds, waiting.at[columns].set(False)

    # The first two loops turn once at most. Unlike a `cond`, one that does not turn copies nothing.
    stock = lax.while_loop(lambda stock: (stock.used & ended).any(), refill, stock)
    if jax.default_backend() == "cpu":
        carry = lax.while_loop(lambda carry: carry[1].sum() > MOST_TURNS * few, copy_many, (worlds, ended))
        worlds, _ = lax.while_loop(lambda carry: carry[1].any(), copy_few, carry)
    else:  # each turn of a loop would wait for the host
        worlds, _ = copy_many((worlds, ended))
    return worlds, stock._replace(used=stock.used | ended)


@stored_jit
def blank(task: Task, *, count: int, hidden: int = 0) -> Worlds:
    """Zeros in the shape of `count` worlds. Restarting them all saves compiling the reset a second time."""
    shapes = jax.eval_shape(lambda: reset(task, jnp.zeros((count, 2), jnp.uint32), hidden))
    return jax.tree.map(jnp.zeros_like, shapes)


@stored_jit
def blank_view(task: Task) -> View:
    """Zeros in the shape of one world's view."""
    shapes = jax.eval_shape(lambda: task.observe(task.reset(jnp.zeros(2, jnp.uint32)), jnp.zeros(task.noise_size)))
    return jax.tree.map(jnp.zeros_like, shapes._replace(context=None))


def observation_sizes(task: Task) -> dict[str, int]:
    return {group: values.shape[-1] for group, values in blank_view(task).observations.items()}
