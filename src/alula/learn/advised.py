"""A task whose views carry a teacher policy's advice."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import jax.numpy as jnp
from jax import Array

from alula.core.policy import Policy
from alula.core.task import Actions, Outcome, Task, View, World


class Advised(Task):
    """The teacher has the task's actions, and may see more than the student. Its memory rides beside the state."""

    guards_itself: ClassVar[bool] = True

    task: Task
    teacher: Policy

    @property
    def differentiable(self) -> bool:  # type: ignore[override]
        return self.task.differentiable

    @property
    def actions(self) -> Actions:
        return self.task.actions

    @property
    def noise_size(self) -> int:
        return self.task.noise_size

    def tuned(self, tuning: Array) -> Self:
        return replace(self, task=self.task.tuned(tuning))

    def reset(self, key: Array) -> World:
        episode, state = self.task.reset(key)
        return World(episode, (state, self.fresh_memory(episode)))

    def observe(self, world: World, noise: Array) -> View:
        state, memory = world.state
        inner = World(world.episode, state)
        view = self.task.observe(inner, noise)
        advice, thoughts = self.advise(memory, inner, view, noise)
        return view._replace(context=(view.context, thoughts), advice=advice)

    def step(self, world: World, context: Any, action: Array, noise: Array) -> tuple[Any, Outcome]:
        state, outcome = self.task.advance(World(world.episode, world.state[0]), context[0], action, noise)
        return (state, self.remember(context[1], state)), outcome

    def fresh_memory(self, episode: Any) -> Any:
        return jnp.zeros(self.teacher.hidden_size)

    def advise(self, memory: Any, world: World, view: View, noise: Array) -> tuple[Array, Any]:
        """The teacher's action, and what it needs to `remember`."""
        hidden, outputs = self.teacher(memory, view.observations[self.teacher.sees])
        return self.actions.best(outputs, view.mask), hidden

    def remember(self, thoughts: Any, state: Any) -> Any:
        """The teacher's memory, now that the step has led to this state."""
        return thoughts
