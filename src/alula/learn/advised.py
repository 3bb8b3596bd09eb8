"""A task whose views carry a teacher policy's advice."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from alula.core.policy import Policy
from alula.core.task import Outcome, View, World
from alula.learn.wrapped import Wrapped

CLOSE = 0.1  # errors beyond this count by their size, so that rare large ones do not drown the many small


def miss(errors: Array) -> Array:
    """The cost of an action that is this far from the advice: the length along the first axis, rounded near zero."""
    return jnp.sqrt(jnp.square(errors).sum(0) + CLOSE**2) - CLOSE


class Advised(Wrapped):
    """The teacher has the task's actions, and may see more than the student. Its memory rides beside the state."""

    teacher: Policy

    @property
    def goals(self) -> int:
        return self.task.goals

    def reset(self, key: Array) -> World:
        return self._joined(*self.task.reset(key))

    def reset_near(self, key: Array, goal: Array, remoteness: Array) -> World:
        return self._joined(*self.task.reset_near(key, goal, remoteness))

    def _joined(self, episode: Any, state: Any) -> World:
        return World(episode, (state, self.fresh_memory(episode)))

    def observe(self, world: World, noise: Array) -> View:
        state, memory = world.state
        inner = World(world.episode, state)
        view = self.task.observe(inner, noise)
        outputs, thoughts = self.advise(memory, inner, view, noise)
        advice = self.actions.best(outputs, view.mask)
        return view._replace(context=(view.context, thoughts), advice=advice, prior=outputs)

    def step(self, world: World, context: Any, action: Array, noise: Array) -> tuple[Any, Outcome]:
        state, outcome = self.task.advance(World(world.episode, world.state[0]), context[0], action, noise)
        return (state, self.remember(context[1], state)), outcome

    def fresh_memory(self, episode: Any) -> Any:
        return jnp.zeros(self.teacher.hidden_size * self.actions.crowd)

    def advise(self, memory: Any, world: World, view: View, noise: Array) -> tuple[Array, Any]:
        """The teacher's outputs, and what it needs to `remember`."""
        hidden, outputs = self.teacher(memory, view.observations[self.teacher.sees])
        return outputs, hidden

    def remember(self, thoughts: Any, state: Any) -> Any:
        """The teacher's memory, now that the step has led to this state."""
        return thoughts
