"""A flight task with any pilot as the teacher."""

from typing import Any

from jax import Array

from alula.core.task import View, World
from alula.learn.advised import Advised
from alula.pilots.pilot import Interface
from alula.tasks.control.pose import Pose, State


class Instructed(Advised):
    """The teacher has an interface of its own. Its advice is the student's action that would give its command."""

    task: Pose
    interface: Interface  # the teacher's

    @property
    def _tuned(self) -> Interface:
        return self.interface.tuned(self.teacher.tuning)

    def fresh_memory(self) -> Any:
        return self.interface.reset(), super().fresh_memory()

    def advise(self, memory: Any, world: World, view: View, noise: Array) -> tuple[Array, Any]:
        observation, context = self._tuned.observe(memory[0], *self.task.sense(world, noise))
        hidden, action = self.teacher(memory[1], observation)
        _, command = self._tuned.act(context, action)
        return self.task.interface.action_for(view.context[0], command), (context, hidden)

    def remember(self, thoughts: Any, state: State) -> Any:
        """The teacher is told what was really sent, or its observer would take the student for a disturbance."""
        context, hidden = thoughts
        return self._tuned.follow(context, state.sent[0]), hidden
