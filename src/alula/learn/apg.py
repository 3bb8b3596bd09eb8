"""Analytic policy gradients: differentiate the reward through the task, over short windows.

Episodes go on from window to window, and those that have ended restart between windows. An optional
critic stands in for what lies beyond a window, as in SHAC (Xu et al., 2022).
"""

from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array, lax
from pydantic import Field, model_validator

from alula.core.errors import InputError
from alula.core.policy import Policy
from alula.core.rollout import Worlds, draw_noise, reset, rollout
from alula.core.settings import Settings
from alula.core.spatial import select, total
from alula.core.task import Outcome, Task, View, World
from alula.core.traces import stored_jit
from alula.learn.critic import lambda_returns
from alula.learn.guards import Guarded, finite, finite_gradient, limit_gradient
from alula.learn.learner import Learner
from alula.networks.mlp import MLP

MOST_STEPS = 4_000_000  # in a window, whose states are all kept: a few GB
CRITIC_SIZES = (64, 64, 1)
CRITIC_TRACE, CRITIC_PASSES, CRITIC_RATE = 0.95, 4, 3e-3

ADAM = optax.chain(optax.zero_nans(), optax.clip_by_global_norm(1.0), optax.scale_by_adam(b1=0.8, b2=0.95))


class ApgSettings(Settings):
    updates: int = Field(150, ge=0, le=100_000)
    """Gradient steps, one for each window."""
    worlds: int = Field(64, ge=2, le=262_144)
    """Episodes that run side by side."""
    horizon: int = Field(100, ge=2, le=5000)
    """Steps in a window."""
    learning_rate: float = Field(7e-3, gt=0, le=1)
    """At the start; it falls along a cosine."""
    outlier: float = Field(6.0, ge=1)
    """The most that one world's gradient counts, over the typical one's."""
    critic: bool = False
    """Learn the value of what follows a window."""
    discount: float = Field(0.99, gt=0, lt=1)
    """Per step, with a critic."""

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.worlds * self.horizon > MOST_STEPS:
            raise ValueError(f"the window is too large: worlds × horizon may be at most {MOST_STEPS:,}")
        return self


class Learning(NamedTuple):
    policy: Policy
    moments: Any
    critic: MLP | None
    critic_moments: Any
    worlds: Worlds
    ended: Array


class Steps(NamedTuple):
    outcome: Outcome
    seen: Array | None  # by the critic, before the step


class Apg(Learner[Learning]):
    settings: ClassVar[type[Settings]] = ApgSettings

    def __init__(self, task: Task, settings: ApgSettings, seed: int) -> None:
        if not task.differentiable or task.actions.choices:
            raise InputError("apg needs a differentiable task with continuous actions")
        self._task, self._settings, self.updates = jax.device_put(task.for_training()), settings, settings.updates
        rng = np.random.default_rng(seed)
        self._first = _begin(self._task, settings, rng)
        self._keys = rng.integers(2**32, size=(settings.updates, 2, 2), dtype=np.uint32)

    def begin(self) -> Learning:
        return self._first

    def update(self, learning: Learning, index: int) -> tuple[Learning, dict[str, Array]]:
        settings, (start_key, noise_key) = self._settings, self._keys[index]
        rate = settings.learning_rate * (0.51 + 0.49 * np.cos(np.pi * index / settings.updates))
        knobs = np.array([rate, settings.outlier, settings.discount], np.float32)
        fresh = reset(self._task, start_key, count=settings.worlds, hidden=learning.policy.hidden_size)
        return _update(self._task, learning, fresh, noise_key, knobs, horizon=settings.horizon)

    def policy(self, learning: Learning) -> Policy:
        return learning.policy


def _begin(task: Task, settings: ApgSettings, rng: np.random.Generator) -> Learning:
    def zeros(shapes: Any) -> Any:
        return jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes)

    policy, critic = task.policy(rng), None
    worlds = reset(task, np.zeros(2, np.uint32), count=settings.worlds, hidden=policy.hidden_size)
    if settings.critic:
        seen = jax.eval_shape(_look, task, policy, worlds, np.zeros((task.noise_size, settings.worlds), np.float32))
        critic = MLP((len(seen), *CRITIC_SIZES), rng)
    moments, critic_moments = (zeros(jax.eval_shape(ADAM.init, weights)) for weights in (policy, critic))
    return Learning(policy, moments, critic, critic_moments, worlds, jax.device_put(np.ones(settings.worlds, bool)))


@stored_jit
def _update(
    task: Task, learning: Learning, fresh: Worlds, key: Array, knobs: Array, *, horizon: int
) -> tuple[Learning, dict[str, Array]]:
    policy, moments, critic, critic_moments, worlds, ended = learning
    (rate, outlier, discount), count = knobs, len(ended)
    worlds, noise = select(ended, fresh, worlds), draw_noise(task, key, horizon, count)

    def record(world: World, view: View, outcome: Outcome) -> Steps:
        return Steps(outcome, finite(_critic_input(view)) if critic else None)

    def loss(policy: Policy) -> tuple[Array, tuple[Worlds, Steps, Array, Array | None]]:
        guarded = Guarded(
            policy.network, finite_gradient(jnp.tile(policy.tuning[:, None], count)), policy.scaling, policy.sees
        )
        after, steps = rollout(
            task, guarded, worlds, noise, record, lambda s: replace(s, rows=limit_gradient(s.rows, outlier))
        )
        failed = steps.outcome.failed
        live = jnp.cumsum(failed, axis=0) - failed == 0
        rewards = jnp.where(live, finite(total(steps.outcome.rewards.values())), 0.0)
        if not critic:
            return -rewards.mean(), (after, steps, live, None)
        last = finite(_look(task, guarded, after, noise[0]))
        beyond = jnp.where(failed.any(axis=0), 0.0, _value(critic, last)) / (1 - discount)
        returns = discount ** jnp.arange(horizon) @ rewards + discount**horizon * beyond
        return -returns.mean() / horizon, (after, steps, live, last)

    gradient, (worlds, steps, live, last) = jax.grad(loss, has_aux=True)(policy)
    policy, moments = _descend(policy, gradient, moments, rate)
    if critic:
        critic, critic_moments = _fit_critic(critic, critic_moments, steps, live, last, discount)

    outcome, broken = steps.outcome, ~jnp.isfinite(worlds.state.rows).all(axis=0)
    named = {"reward": total(outcome.rewards.values()), **outcome.metrics}
    named |= {f"reward/{name}": term for name, term in outcome.rewards.items()}
    figures = {name: jnp.where(live, finite(values), 0.0).sum() / live.sum() for name, values in named.items()}
    figures |= {"failures": outcome.failed.any(axis=0).sum(), "non_finite": broken.sum()}
    ended = (outcome.failed | outcome.timed_out).any(axis=0) | broken
    return Learning(policy, moments, critic, critic_moments, worlds, ended), figures


def _descend(weights: Any, gradient: Any, moments: Any, rate: Array | float) -> tuple[Any, Any]:
    change, moments = ADAM.update(gradient, moments)
    return jax.tree.map(lambda weight, step: weight - rate * step, weights, change), moments


def _critic_input(view: View) -> Array:
    return view.observations.get("critic", view.observations["actor"])


def _look(task: Task, policy: Policy, worlds: Worlds, noise: Array) -> Array:
    """What the critic sees of these worlds."""

    def look(tuning: Array, world: World, noise: Array) -> Array:
        return _critic_input(task.tuned(tuning).observe(world, noise))

    unpacked = World(worlds.episode.unpack(), worlds.state.unpack())
    return jax.vmap(look, (-1 if policy.tuning.ndim == 2 else None, -1, -1), -1)(policy.tuning, unpacked, noise)


def _value(critic: MLP, seen: Array) -> Array:
    """Per step: the discounted return times (1 - discount), which is about as large as one reward."""
    return jax.vmap(critic, -1)(seen)[:, 0]


def _fit_critic(critic: MLP, moments: Any, steps: Steps, live: Array, last: Array, discount: Array) -> tuple[MLP, Any]:
    assert steps.seen is not None
    seen, values = steps.seen, jax.vmap(_value, (None, 0))
    rewards = finite(total(steps.outcome.rewards.values())) * (1 - discount)
    following = values(critic, jnp.concatenate([seen[1:], last[None]]))
    # A world flies on to the window's end after its time limit, so only failures cut a return short.
    failed = steps.outcome.failed
    targets = lambda_returns(rewards, following, failed, jnp.zeros_like(failed), discount, CRITIC_TRACE)

    def error(critic: MLP) -> Array:
        return jnp.square(jnp.where(live, values(critic, seen) - targets, 0.0)).mean()

    def fit(_: int, carry: tuple[MLP, Any]) -> tuple[MLP, Any]:
        return _descend(carry[0], jax.grad(error)(carry[0]), carry[1], CRITIC_RATE)

    return lax.fori_loop(0, CRITIC_PASSES, fit, (critic, moments))
