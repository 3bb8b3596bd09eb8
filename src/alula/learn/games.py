"""Games of two opposed sides: one side's view of them, matches, and the equilibrium of a table of payoffs."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Bool, Float

from alula.core import noise
from alula.core.chance import Dice
from alula.core.policy import Policy
from alula.core.rollout import Worlds, reset, rollout
from alula.core.spatial import finite
from alula.core.task import Actions, Outcome, Task, View, World
from alula.learn.advised import Advised
from alula.networks.pool import without_coin

LONGEST = 10_000  # steps in a match
SOLVING = 4000  # rounds of regret matching


class Against(Advised):
    """The learner takes a random side in each episode, and `teacher` plays the other."""

    @property
    def actions(self) -> Actions:
        return self.task.actions._replace(sides=())

    def reset(self, key: Array) -> World:
        episode, state = super().reset(key)
        side = Dice(jax.random.fold_in(key, 1)).uniform() < 0
        return World((episode, np.array(self.task.actions.sides) == side), state)

    def observe(self, world: World, noise: Array) -> View:
        episode, ours = world.episode
        view = super().observe(World(episode, world.state), noise)
        seen = without_coin(view.observations["actor"])
        critic = jnp.column_stack([view.observations.get("critic", seen), ours])
        alive = ours if view.alive is None else ours & view.alive
        return View({"actor": seen, "critic": critic}, (view.context, view.advice), view.mask, alive)

    def step(self, world: World, context: Any, action: Array, noise: Array) -> tuple[Any, Outcome]:
        (episode, ours), (context, theirs) = world.episode, context
        action = jnp.where(ours[:, None], action, theirs)
        state, outcome = super().step(World(episode, world.state), context, action, noise)
        shares = ours / ours.mean()
        return state, outcome._replace(rewards={name: term * shares for name, term in outcome.rewards.items()})


def payoffs(task: Task, policy: Policy, keys: noise.Keys) -> Float[Array, " episodes"]:
    """What side 0 wins in each of these episodes."""

    def record(world: World, view: View, hidden: Array, outcome: Outcome) -> tuple[Array, Array]:
        return outcome.ended, finite(outcome.metrics["payoff"])

    def step(carry: tuple[Array, Worlds, Array, Array]) -> tuple[Array, Worlds, Array, Array]:
        count, worlds, over, won = carry
        draws = noise.normal(noise.fold(keys, count), 1, task.noise_size)
        worlds, (ended, payoff) = rollout(task, policy, worlds, draws, record)
        return count + 1, worlds, over | ended[0], jnp.where(over, won, payoff[0])

    start = jnp.zeros((), int), reset(task, keys, policy.hidden_size), jnp.zeros(len(keys), bool), jnp.zeros(len(keys))
    return lax.while_loop(lambda carry: (carry[0] < LONGEST) & ~carry[2].all(), step, start)[3]


def equilibrium(table: Float[Array, "members members"], known: Bool[Array, "2 members"]) -> Float[Array, "2 members"]:
    """Nash's odds for the rows, which win the table's entries, and for the columns, of those that are `known`.

    By regret matching+, in turns and with later rounds counting more (Tammelin, 2014).
    """
    table = jnp.where(known[0][:, None] & known[1], table, 0.0)

    def odds(regrets: Array) -> Array:
        totals = regrets.sum(1, keepdims=True)
        return jnp.where(totals > 0, regrets / totals, known / known.sum(1, keepdims=True))

    def turn(count: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        regrets, totals = carry
        for side, gains in enumerate((table, -table.T)):
            now = odds(regrets)
            gain = gains @ now[1 - side]
            regrets = regrets.at[side].set(known[side] * jnp.maximum(regrets[side] + gain - now[side] @ gain, 0.0))
        return regrets, totals + (count / SOLVING) ** 2 * odds(regrets)

    return odds(lax.fori_loop(0, SOLVING, turn, (jnp.zeros(known.shape), jnp.zeros(known.shape)))[1])
