"""Gathering a window of steps, with episodes that restart as they end.

A world whose episode has ended idles for one step before it restarts. So what follows any live step is always
that same episode's next observation, even at a time limit.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Bool, Float

from alula.core import noise
from alula.core.batch import Packed
from alula.core.episodes import Stock, blank, blank_view, restart
from alula.core.policy import Policy
from alula.core.rollout import Worlds
from alula.core.spatial import finite
from alula.core.task import Outcome, Task, View, World
from alula.learn import team
from alula.learn.agents import columns, for_each
from alula.learn.learner import Figures

# From a policy's outputs, what it saw, and one more standard normal number than there are outputs: the action to take,
# and a note to keep with it.
Explore = Callable[[Array, "Sight", Array], tuple[Array, Any]]


class Episodes(NamedTuple):
    worlds: Worlds
    stock: Stock
    ended: Bool[Array, " worlds"]
    earned: Float[Array, " worlds"]  # in this episode so far
    returned: Float[Array, " worlds"]  # by the last episode to end; NaN before the first

    @staticmethod
    def begin(task: Task, policy: Policy, count: int, rng: np.random.Generator) -> "Episodes":
        worlds, zeros = blank(task, count=count, hidden=policy.hidden_size), np.zeros(count, np.float32)
        return Episodes._make([worlds, Stock.empty(worlds, rng), zeros == 0, zeros, zeros + np.nan])


class Sight(NamedTuple):
    observation: Array  # the policy's
    privileged: Array  # a critic's: the "critic" group if there is one, and the policy's hidden state
    hidden: Array
    mask: Array | None
    advice: Array | None
    prior: Array | None = None
    alive: Array | None = None

    @staticmethod
    def of(policy: Policy, view: View, hidden: Array) -> "Sight":
        observation = finite(view.observations[policy.sees])
        privileged = finite(view.observations["critic"]) if "critic" in view.observations else _everyones(observation)
        hidden = hidden.reshape(*observation.shape[:-1], policy.hidden_size)
        privileged = jnp.concatenate([privileged, hidden], -1) if policy.hidden_size else privileged
        advice, prior = jax.tree.map(finite, (view.advice, view.prior))
        return Sight(observation, privileged, hidden, view.mask, advice, prior, view.alive)


def _everyones(observation: Array) -> Array:
    """For each agent, its own observation and then the others' in turn."""
    if observation.ndim == 1:
        return observation
    turns = np.arange(len(observation))
    return observation[(turns[:, None] + turns) % len(turns)].reshape(len(turns), -1)


class Steps(NamedTuple):
    """Each is `steps ... worlds`, with a column for each of a world's agents."""

    sight: Sight
    action: Array
    note: Any
    reward: Array
    failed: Array
    timed_out: Array
    live: Array  # false for the steps of a world that idles, which mean nothing


def gather(
    task: Task, policy: Policy, episodes: Episodes, key: Array, horizon: int, explore: Explore
) -> tuple[Episodes, Steps, Figures]:
    """Every world takes `horizon` steps. The figure `return` is NaN until each has ended an episode."""
    task, keys, actions = task.tuned(policy.tuning), team.world_keys(key, len(episodes.ended)), task.actions

    def act(world: World, hidden: Array, chance: Array, whim: Array) -> tuple[Any, ...]:
        view = task.observe(world, chance)
        sight = Sight.of(policy, view, hidden)
        hidden, outputs = policy(hidden, sight.observation)
        action, note = (jax.vmap(explore) if actions.agents else explore)(outputs, sight, whim)
        state, outcome = task.advance(world, view.context, action, chance)
        reward = jnp.broadcast_to(finite(outcome.reward), actions.axes)
        return state, outcome.pooled(), hidden, (sight, action, note, reward)

    def advance(episodes: Episodes, step: Array) -> tuple[Episodes, Any]:
        worlds, stock, idle, earned, returned = episodes
        for_task, for_policy = noise.fold(keys, 2 * step), noise.fold(keys, 2 * step + 1)
        draws = noise.normal(for_task, task.noise_size), noise.normal(for_policy, *actions.axes, actions.outputs + 1)
        state, outcome, hidden, taken = jax.vmap(act, -1, -1)(worlds.unpack(), worlds.hidden, *draws)
        ends, earned = ~idle & outcome.ended, jnp.where(idle, 0.0, earned + finite(outcome.reward))
        worlds, stock = restart(task, Worlds(worlds.episode, Packed.of(state, len(idle)), hidden), stock, idle)
        after = Episodes(worlds, stock, ends, earned, jnp.where(ends, earned, returned))
        step_of_each = Steps._make(
            columns(actions, taken) + for_each(actions, (outcome.failed, outcome.timed_out, ~idle))
        )
        return after, (step_of_each, outcome)

    episodes, (steps, outcomes) = lax.scan(advance, episodes, jnp.arange(horizon))
    figures = summarize(outcomes, steps.live[:, :: actions.crowd])
    return episodes, steps, figures | {"return": team.average(episodes.returned.mean())}


def look(task: Task, policy: Policy, worlds: Worlds, keys: noise.Keys) -> Sight:
    """What is seen of the worlds now: after a window, what follows its last step."""

    def look_one(world: World, hidden: Array, chance: Array) -> Sight:
        return Sight.of(policy, task.tuned(policy.tuning).observe(world, chance), hidden)

    draws = noise.normal(keys, task.noise_size)
    return columns(task.actions, jax.vmap(look_one, -1, -1)(worlds.unpack(), worlds.hidden, draws))


def critic_inputs(task: Task, policy: Policy) -> int:
    groups = blank_view(task).observations
    return (groups["critic"].shape[-1] if "critic" in groups else groups[policy.sees].size) + policy.hidden_size


def summarize(outcomes: Outcome, live: Array) -> Figures:
    """Means per step, and how many episodes failed or were not finite."""
    reward = outcomes.reward
    named = {
        "reward": reward,
        **outcomes.metrics,
        **{f"reward/{name}": term for name, term in outcomes.rewards.items()},
    }
    counts = {"failures": outcomes.failed, "non_finite": ~jnp.isfinite(reward)}
    counts = {name: (flags & live).sum(dtype=float) * lax.axis_size(team.AXIS) for name, flags in counts.items()}
    return team.mean(jax.tree.map(finite, named), live) | team.average(counts)


def rescaled(policy: Policy, observations: Array, live: Array) -> Policy:
    """The policy, with its scaling told of these observations."""
    if not policy.scaling:
        return policy
    return replace(policy, scaling=team.track(policy.scaling, observations, team.tame(observations, live)))
