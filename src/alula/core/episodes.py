"""A batch of episodes that restart as they end, for callers that choose one action at a time."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Bool, Float

from alula.core.batch import Packed
from alula.core.task import Outcome, Task, View, World

RESTARTS = 32  # worlds that are drawn at once. Few end in any one step, and a reset costs more than a step.


class Episodes(NamedTuple):
    """Worlds that have been observed, and wait for their actions."""

    episode: Packed
    state: Packed
    seen: Packed[tuple[View, Array]]  # with the noise of this step

    @property
    def view(self) -> View:
        return self.seen.unpack()[0]


def begin(task: Task, key: Array, count: int) -> Episodes:
    start_key, noise_key = jax.random.split(key)
    worlds = jax.vmap(task.reset, out_axes=-1)(jax.random.split(start_key, count))
    return Episodes(Packed.of(worlds.episode), Packed.of(worlds.state), _observe(task, worlds, noise_key, count))


def advance(task: Task, episodes: Episodes, actions: Float[Array, "... batch"], key: Array) -> tuple[Episodes, Outcome]:
    """One step. An episode that ends shows its final observation until it is restarted."""
    episode, (view, noise) = episodes.episode.unpack(), episodes.seen.unpack()
    state, outcome = jax.vmap(task.step, -1, -1)(World(episode, episodes.state.unpack()), view, actions, noise)
    seen = _observe(task, World(episode, state), key, actions.shape[-1])
    return Episodes(episodes.episode, Packed.of(state), seen), outcome


def restart(task: Task, episodes: Episodes, ended: Bool[Array, " batch"], key: Array) -> Episodes:
    """With a freshly drawn episode in place of each that has ended."""
    count = len(ended)
    size = min(count, max(RESTARTS, count // 256))

    def replace_some(carry: tuple[Episodes, Array, Array]) -> tuple[Episodes, Array, Array]:
        episodes, ended, key = carry
        (columns,), (key, fresh_key) = jnp.nonzero(ended, size=size, fill_value=count), jax.random.split(key)
        fresh = begin(task, fresh_key, size)
        episodes = jax.tree.map(lambda old, new: old.at[:, columns].set(new, mode="drop"), episodes, fresh)
        return episodes, ended.at[columns].set(False, mode="drop"), key

    return lax.while_loop(lambda carry: carry[1].any(), replace_some, (episodes, ended, key))[0]


def _observe(task: Task, worlds: World, key: Array, count: int) -> Packed[Any]:
    noise = jax.random.normal(key, (task.noise_size, count))
    return Packed.of((jax.vmap(task.observe, -1, -1)(worlds, noise), noise))
