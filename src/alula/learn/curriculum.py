"""An automatic reverse curriculum, after Florensa et al. (2017), around any learner.

Episodes first start next to a goal, where even a sparse reward is found by chance. For each goal a frontier says how
far out they start. It moves outward while more than a target share of them succeed, and back while fewer do.
"""

from dataclasses import replace
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from alula.core.chance import Dice
from alula.core.policy import Policy
from alula.core.spatial import at_least, at_most, finite
from alula.core.task import Outcome, Task, View, World, as_arrays
from alula.learn.learner import Figures, Learner, Learning
from alula.learn.wrapped import Wrapped

# Starts lie between this share of the frontier and the frontier, so that some are within the policy's means and some
# just beyond. A frontier of 1 / NEAREST leaves only real starts.
NEAREST = 0.7
FIRST = 0.02  # the frontier at the start, and its least
FEW = 8  # episodes in an update: fewer move a frontier by less


class Staged(Wrapped):
    """A task whose episodes start near the frontiers, and whose metrics count those that end and succeed."""

    frontiers: Float[Array, " goals"]

    def reset(self, key: Array) -> World:
        dice = Dice(jax.random.fold_in(key, 1))
        goal = dice.uniform(0.0, self.task.goals).astype(int)
        remoteness = at_most(self.frontiers[goal] * dice.uniform(NEAREST, 1.0), 1.0)
        episode, state = self.task.reset_near(key, goal, remoteness)
        return World((episode, goal), state)

    def observe(self, world: World, noise: Array) -> View:
        return self.task.observe(World(world.episode[0], world.state), noise)

    def step(self, world: World, context: Any, action: Array, noise: Array) -> tuple[Any, Outcome]:
        episode, goal = world.episode
        state, outcome = self.task.advance(World(episode, world.state), context, action, noise)
        counts = {}
        for index in range(self.task.goals):
            ended = counts[f"ended/{index}"] = 1.0 * (outcome.ended & (goal == index))
            counts[f"won/{index}"] = ended * finite(outcome.metrics["success"])
        return state, outcome._replace(metrics=outcome.metrics | counts)


class Reversed(Learner):
    """Another learner, on the staged task. The frontiers are part of what it learns, so checkpoints hold them."""

    learner: Learner  # without its task and settings
    target: Array
    pace: Array

    @classmethod
    def around(cls, kind: Any, task: Task, settings: Any) -> Self:
        numbers = as_arrays((settings.curriculum.target, settings.curriculum.pace))
        return cls(task, settings.model_copy(update={"curriculum": None}), kind(None, None), *numbers)

    def divides(self, policy: Policy, worlds: int) -> bool:
        return self._at(self._first()).divides(policy, worlds)

    def begin(self, policy: Policy, rng: np.random.Generator) -> Learning:
        learning = self._at(self._first()).begin(policy, rng)
        return learning._replace(common=(learning.common, self._first()))

    def update(self, learning: Learning, key: Array, progress: Array) -> tuple[Learning, Figures]:
        common, frontiers = learning.common
        learning, figures = self._at(frontiers).update(learning._replace(common=common), key, progress)
        goals, steps = range(self.task.goals), self.settings.worlds * self.settings.horizon
        ended, won = (jnp.stack([figures.pop(f"{name}/{goal}") for goal in goals]) * steps for name in ("ended", "won"))
        surplus = (won - self.target * ended) / at_least(ended, FEW)
        frontiers = jnp.clip(frontiers + self.pace * surplus, FIRST, 1 / NEAREST)
        figures["curriculum/success"] = won.sum() / at_least(ended.sum(), 1.0)
        figures |= {f"curriculum/frontier{goal + 1}": at_most(frontiers[goal], 1.0) for goal in goals}
        return learning._replace(common=(learning.common, frontiers)), figures

    def _first(self) -> np.ndarray:
        return np.full(self.task.goals, FIRST, np.float32)

    def _at(self, frontiers: Any) -> Learner:
        return replace(self.learner, task=Staged(self.task, frontiers), settings=self.settings)
