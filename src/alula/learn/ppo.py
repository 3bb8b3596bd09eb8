"""Proximal policy optimization (Schulman et al., 2017), for any kind of action, with or without memory.

With several agents, whose shared critic sees the whole world, it is MAPPO (Yu et al., 2022).
"""

from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from pydantic import Field

from alula.core.policy import Policy
from alula.core.task import Task
from alula.learn import team
from alula.learn.adam import ADAM
from alula.learn.critic import CriticSettings, Units, lambda_returns
from alula.learn.distribution import Distribution
from alula.learn.experience import Episodes, Sight, Steps, critic_inputs, gather, look, rescaled
from alula.learn.learner import Figures, Learner, Learning
from alula.learn.minibatches import MinibatchSettings, each_step, outputs_over, sweep
from alula.networks.mlp import MLP

PULL = 0.3  # toward a teacher that is named without a weight


class PpoSettings(MinibatchSettings, CriticSettings):
    trace: float = Field(0.95, ge=0, le=1)
    """The λ of generalized advantage estimation."""
    clip: float = Field(0.2, gt=0, le=1)
    """How far from 1 the ratio of an action's new and old probabilities still counts."""
    entropy: float = Field(0.01, ge=0)
    """The weight, at the start, of the bonus for its mean over the actions; it falls to zero."""
    spread: float = Field(0.4, gt=0, le=1)
    """The standard deviation of continuous actions at the start; it is learned."""
    prior: float | None = Field(None, gt=0)
    """The weight, at the start, of the KL divergence from a teacher; it falls to zero."""
    teacher: str | None = None
    """A run, a baseline's name or 'privileged'. With a `prior`, by default the task's advice or first baseline."""


class Common(NamedTuple):
    log_spreads: Array | np.ndarray
    critic: MLP
    units: Units
    moments: Any


class Ppo(Learner):
    defaults: ClassVar[PpoSettings] = PpoSettings(updates=200)
    on_gpu: ClassVar[dict[str, Any]] = {"worlds": 4096}

    settings: PpoSettings

    def divides(self, policy: Policy, worlds: int) -> bool:
        return self.settings.divides(policy, worlds)

    def begin(self, policy: Policy, rng: np.random.Generator) -> Learning[Common, Episodes]:
        episodes, inputs = (
            Episodes.begin(self.task, policy, self.settings.worlds, rng),
            critic_inputs(self.task, policy),
        )
        log_spreads = np.full(self.task.actions.continuous, np.log(self.settings.spread), np.float32)
        critic = self.settings.critic(inputs, rng)
        moments = ADAM.begin((policy.network, log_spreads, critic))
        return Learning(policy, Common(log_spreads, critic, Units.blank(inputs), moments), episodes)

    def update(self, learning: Learning[Common, Episodes], key: Array, progress: Array) -> tuple[Learning, Figures]:
        policy, (log_spreads, critic, units, moments), episodes = learning
        task, settings, (gather_key, look_key, order_key) = self.task, self.settings, jax.random.split(key, 3)

        def explore(outputs: Array, sight: Sight, normals: Array) -> tuple[Array, tuple[Array, Array]]:
            chances = Distribution.of(task.actions, outputs, sight.mask, jnp.asarray(log_spreads))
            drawn = chances.sample(normals)
            return task.actions.clipped(drawn), (drawn, chances.log_probability(drawn))

        episodes, steps, figures = gather(task, policy, episodes, gather_key, settings.horizon, explore)
        units = units.after(steps)
        last = look(task, policy, episodes.worlds, team.world_keys(look_key, len(episodes.ended))).privileged
        seen = each_step(units.seen.standardize)(jnp.concatenate([steps.sight.privileged, last[None]]))
        values = jax.lax.map(jax.vmap(critic, -1, -1), seen)[:, 0]
        rewards = units.reward(steps.reward, settings.discount * ~steps.failed, settings.discount)
        returns = lambda_returns(rewards, values[1:], steps.failed, steps.timed_out, settings.discount, settings.trace)
        advantages = returns - values[:-1]
        advantages -= team.mean(advantages, steps.live)
        advantages /= jnp.sqrt(team.mean(advantages**2, steps.live)) + 1e-8

        def loss(weights: tuple[Any, Array, MLP], part: tuple[Steps, Array, Array, Array]) -> tuple[Array, Array]:
            (network, log_spreads, critic), (steps, seen, returns, advantages) = weights, part

            def judge(outputs: Array, sight: Sight, drawn: Array) -> tuple[Array, Array]:
                chances = Distribution.of(task.actions, outputs, sight.mask, log_spreads)
                bonus = settings.entropy * chances.entropy() - self._pull(chances, sight)
                return chances.log_probability(drawn), bonus / task.actions.size

            outputs, (drawn, before) = outputs_over(replace(policy, network=network), steps), steps.note
            now, bonus = each_step(judge)(outputs, steps.sight, drawn)
            ratio = jnp.exp(jnp.clip(now - before, -10, 10))
            gain = jnp.minimum(ratio * advantages, jnp.clip(ratio, 1 - settings.clip, 1 + settings.clip) * advantages)
            miss = each_step(critic)(seen)[:, 0] - returns
            acting = 1.0 if steps.sight.alive is None else steps.sight.alive
            losses = 0.5 * miss**2 - acting * (gain + (1 - progress) * bonus)
            return (losses * steps.live).mean(), ((ratio - 1 - jnp.log(ratio)) * steps.live).mean()

        def improve(carry: tuple[Any, Any], part: tuple[Steps, Array, Array, Array]) -> tuple[tuple[Any, Any], Array]:
            weights, moments = carry
            gradient, divergence = jax.grad(loss, has_aux=True)(weights, part)
            return ADAM.descend(weights, gradient, moments, settings.rate(progress)), divergence

        start, window = ((policy.network, log_spreads, critic), moments), (steps, seen[:-1], returns, advantages)
        (weights, moments), divergences = sweep(improve, start, window, order_key, settings, policy)
        network, log_spreads, critic = weights
        log_spreads = jnp.minimum(log_spreads, 0.0)  # beyond the clipping, more entropy would cost nothing
        network = settings.once_warm(progress, network, policy.network)
        policy = rescaled(replace(policy, network=network), steps.sight.observation, steps.live)
        figures["divergence"] = team.average(divergences.mean())
        if task.actions.continuous:
            figures["spread"] = jnp.exp(log_spreads).mean()
        return Learning(policy, Common(log_spreads, critic, units, moments), episodes), figures

    def _pull(self, chances: Distribution, sight: Sight) -> Array | float:
        actions, settings = self.task.actions, self.settings
        if not (settings.prior or settings.teacher) or sight.advice is None:
            return 0.0
        log_spreads = jnp.full(actions.continuous, jnp.log(settings.spread))
        if sight.prior is None:
            prior = Distribution.sure_of(actions, sight.advice, log_spreads)
        else:
            prior = Distribution.of(actions, sight.prior, sight.mask, log_spreads)
        return (settings.prior or PULL) * prior.divergence(chances)


class Mappo(Ppo):
    defaults: ClassVar[PpoSettings] = PpoSettings(updates=400, epochs=2, discount=0.97)

    @staticmethod
    def objection(task: Task, policy: Policy) -> str | None:
        return None if task.actions.agents else "needs several agents"
