"""A flight task with any pilot as the teacher."""

from typing import Any

from jax import Array

from alula.core.task import View, World
from alula.learn.advised import Advised
from alula.pilots.pilot import Interface
from alula.tasks.control.episode import Episode, State
from alula.tasks.control.family import sized
from alula.tasks.control.pose import Pose


class Instructed(Advised):
    """The teacher has an interface of its own. Its advice is the student's action that would give its command."""

    task: Pose
    interface: Interface  # the teacher's

    def fresh_memory(self, episode: Episode) -> Any:
        return sized(self.interface, episode.controller).reset(), super().fresh_memory(episode)

    def advise(self, memory: Any, world: World, view: View, noise: Array) -> tuple[Array, Any]:
        interface = sized(self.interface, world.episode.controller).tuned(self.teacher.tuning)
        observation, context = interface.observe(memory[0], *self.task.sense(world, noise))
        hidden, action = self.teacher(memory[1], observation)
        _, command = interface.act(context, action)
        return self.task.interface.action_for(view.context[0], command), (interface, context, hidden)

    def remember(self, thoughts: Any, state: State) -> Any:
        """The teacher is told what was really sent, or its observer would take the student for a disturbance."""
        interface, context, hidden = thoughts
        return interface.follow(context, state.sent[0]), hidden
