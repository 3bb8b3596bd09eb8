"""Resetting and stepping a batch of worlds: the part that every learner and check shares."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
from jax import Array, lax
from jaxtyping import Float

from alula.core.batch import Packed
from alula.core.task import Outcome, Policy, Task, View, World
from alula.core.traces import stored_jit

Worlds = World[Packed, Packed]
Record = TypeVar("Record")


def pack(worlds: World) -> Worlds:
    return World(Packed.of(worlds.episode), Packed.of(worlds.state))


@stored_jit
def reset(task: Task, key: Array, *, count: int) -> Worlds:
    return pack(jax.vmap(task.reset, out_axes=-1)(jax.random.split(key, count)))


def draw_noise(task: Task, key: Array, steps: int, count: int) -> Float[Array, "steps noise batch"]:
    return jax.random.normal(key, (steps, task.noise_size, count))


def rollout(
    task: Task,
    policy: Policy,
    worlds: Worlds,
    noise: Float[Array, "steps noise batch"],
    record: Callable[[World, View, Outcome], Record],
    between: Callable[[Any], Any] = lambda state: state,
) -> tuple[Worlds, Record]:
    """Fly every world for as many steps as there is noise, without resets.

    `record` chooses what to keep of each step, from the world after it. `between` sees the packed states
    between steps. The policy's tuning is one for all worlds, or a column for each.
    """

    def step(tuning: Array, world: World, noise: Array) -> tuple[Any, Record]:
        tuned = task.tuned(tuning)
        view = tuned.observe(world, noise)
        state, outcome = tuned.step(world, view, policy.network(view.observations["actor"]), noise)
        return state, record(World(world.episode, state), view, outcome)

    step_all = jax.vmap(step, (-1 if policy.tuning.ndim == 2 else None, -1, -1), -1)

    def advance(state: Packed, noise: Array) -> tuple[Packed, Record]:
        world = World(worlds.episode.unpack(), between(state).unpack())
        after, recorded = step_all(policy.tuning, world, noise)
        return Packed.of(after), recorded

    # Recomputing a step for its gradient is much faster than storing its thousands of intermediates.
    state, records = lax.scan(jax.checkpoint(advance, prevent_cse=False), worlds.state, noise)
    return World(worlds.episode, state), records
