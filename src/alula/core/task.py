"""The task protocol: all that a learner knows of what it learns.

A task is written for one world, as pure functions, and callers batch it. One step is

    view = task.observe(world, noise)
    hidden, outputs = policy(hidden, view.observations["actor"])
    state, outcome = task.advance(world, view.context, task.actions.best(outputs, view.mask), noise)

Shapes never change, so scenarios of different sizes are padded. A task with several agents gives its
observations, actions and masks a leading agent axis, and each reward is one for all or one for each.
"""

from abc import abstractmethod
from itertools import accumulate
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeAlias, TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool

from alula.core.policy import Policy
from alula.core.spatial import Scalar, total

Episode = TypeVar("Episode")
State = TypeVar("State")
T = TypeVar("T")
Flag: TypeAlias = Any  # an array or a bool

FORBIDDEN = -1e9  # finite, so that a probability of zero times its logarithm is zero


class Actions(NamedTuple):
    """An action is one vector: `continuous` values within ±1, then an index for each of `choices`."""

    continuous: int = 0
    choices: tuple[int, ...] = ()
    agents: int | None = None
    sides: tuple[int, ...] = ()
    """Each agent's, 0 or 1, in a game where one side's gain is the other's loss.

    The metric `payoff` is what side 0 has won. An agent's observation begins with its side and its side's coin: a
    number from 0 to 1, drawn at reset and hidden from the other side, by which a mixed strategy chooses.
    """

    @property
    def axes(self) -> tuple[int, ...]:
        """The shape that leads every observation, action and mask."""
        return (self.agents,) if self.agents else ()

    @property
    def crowd(self) -> int:
        """How many act in one world."""
        return self.agents or 1

    @property
    def size(self) -> int:
        return self.continuous + len(self.choices)

    @property
    def outputs(self) -> int:
        """How many a policy has."""
        return self.continuous + sum(self.choices)

    def split(self, outputs: Array, mask: Array | None) -> tuple[Array, list[Array]]:
        """A policy's continuous actions, and its preferences for each choice, with those not allowed far the lowest."""
        if not self.choices:
            return outputs, []
        values, preferences = jnp.split(outputs, [self.continuous], -1)
        preferences = preferences if mask is None else jnp.where(mask, preferences, FORBIDDEN)
        return values, jnp.split(preferences, list(accumulate(self.choices[:-1])), -1)

    def best(self, outputs: Array, mask: Array | None) -> Array:
        """The action that a policy takes when it does not explore."""
        values, choices = self.split(outputs, mask)
        return jnp.concatenate([values, *(choice.argmax(-1, keepdims=True) for choice in choices)], -1, dtype=float)

    def clipped(self, action: Array) -> Array:
        limits = np.array([1.0] * self.continuous + [np.inf] * len(self.choices), np.float32)
        return jnp.clip(action, -limits, limits)


class World(NamedTuple, Generic[Episode, State]):
    episode: Episode  # drawn at reset and fixed until the next: parameters, weather, goals
    state: State  # all that a step changes


class View(NamedTuple):
    observations: dict[str, Array]  # always "actor"; "critic" and "teacher" may see more
    context: Any = None  # what `observe` worked out and `step` needs again
    mask: Bool[Array, "... options"] | None = None  # those allowed now, of each choice in turn
    alive: Bool[Array, " agents"] | None = None  # those whose actions still count
    advice: Array | None = None  # the action that a teacher would take
    prior: Array | None = None  # a teacher's outputs, whose preferences are logarithms of how likely it finds each


class Outcome(NamedTuple):
    rewards: dict[str, Any]  # named terms; the reward is their sum
    failed: Flag  # the episode has ended, and nothing lies beyond
    timed_out: Flag  # the episode was cut short, and would have gone on
    metrics: dict[str, Any]  # how well it goes, whatever the reward

    @property
    def reward(self) -> Scalar:
        return total(self.rewards.values())

    @property
    def ended(self) -> Array:
        return self.failed | self.timed_out

    def pooled(self) -> "Outcome":
        """Of one world, with each reward as the mean over its agents."""
        return self._replace(rewards={name: jnp.mean(term) for name, term in self.rewards.items()})


class Task(eqx.Module, Generic[Episode, State]):
    """Numbers are leaves and structure is static, so tasks of one structure share a compiled program."""

    differentiable: ClassVar[bool] = False
    guards_itself: ClassVar[bool] = False  # it limits its own actions, and fails when it is no longer finite
    drilled: ClassVar[bool] = False  # `for_training` gives exercises, and adapters offer the task itself
    usual: ClassVar[dict[str, Any]] = {}  # a recipe's defaults: its interface, learner and airframe, and check settings

    @property
    @abstractmethod
    def actions(self) -> Actions: ...

    @property
    def noise_size(self) -> int:
        """How many standard normal numbers a step uses. Callers draw them for many steps at once."""
        return 0

    def policy(self, rng: np.random.Generator) -> Policy | None:
        """An untrained policy, or `None` to leave the network to the recipe."""
        return None

    @abstractmethod
    def reset(self, key: Array) -> World[Episode, State]: ...

    @abstractmethod
    def observe(self, world: World[Episode, State], noise: Array) -> View: ...

    @abstractmethod
    def step(
        self, world: World[Episode, State], context: Any, action: Array, noise: Array
    ) -> tuple[State, Outcome]: ...

    def advance(self, world: World[Episode, State], context: Any, action: Array, noise: Array) -> tuple[State, Outcome]:
        """`step`, as all its callers need it. A world that is no longer finite fails, with a reward of NaN."""
        state, outcome = self.step(
            world, context, action if self.guards_itself else self.actions.clipped(action), noise
        )
        rewards, metrics = jax.tree.map(
            lambda value: jnp.asarray(value, float), (outcome.rewards, outcome.metrics or {})
        )
        failed, timed_out = jnp.asarray(outcome.failed, bool), jnp.asarray(outcome.timed_out, bool)
        if not self.guards_itself:
            broken = jnp.array([jnp.isnan(leaf).any() for leaf in jax.tree.leaves(state)], bool).any()
            rewards = {name: jnp.where(broken, jnp.nan, term) for name, term in rewards.items()}
            failed |= ~jnp.isfinite(total(rewards.values())).all()
        return state, Outcome(rewards, failed, timed_out, metrics)

    def baselines(self) -> dict[str, Policy]:
        """Classical methods to score beside the policy, the strongest first."""
        return {}

    @property
    def goals(self) -> int:
        """How many `reset_near` knows. A reverse curriculum needs at least one, and follows each apart."""
        return 0

    def reset_near(self, key: Array, goal: Array, remoteness: Array) -> World[Episode, State]:
        """As `reset`, but on the way to a goal: all but there at a `remoteness` of 0, and at a real start at 1."""
        raise NotImplementedError

    def tuned(self, tuning: Array) -> Self:
        """This task with a policy's tuning in place."""
        return self

    def for_training(self) -> Self:
        """This task on a model that may be simpler than the one that scores it."""
        return self


def as_arrays(tree: T) -> T:
    """Every leaf as a float32 array on the host, which `jit` traces without compiling anything."""
    return jax.tree.map(lambda leaf: np.asarray(leaf, np.float32), tree)
