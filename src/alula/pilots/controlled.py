"""What the interfaces share that keep only the geometric controller's memory."""

from dataclasses import replace
from typing import Self

from jax import Array

from alula.physics.flight import Command
from alula.pilots.geometric import Geometric, Memory, Plan
from alula.pilots.pilot import Interface


class Controlled(Interface):
    """The controller's gains are the policy's tuning."""

    controller: Geometric

    def tuned(self, tuning: Array) -> Self:
        return replace(self, controller=self.controller.tuned(tuning))

    def reset(self) -> Memory:
        return self.controller.reset()

    def coast(self, memory: Memory) -> tuple[Memory, Command]:
        return self.controller.coast(memory)

    def follow(self, context: Plan, command: Command) -> Memory:
        return self.controller.send(context, command)[0]
