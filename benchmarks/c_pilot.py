"""An exported pilot under a strict compiler, called one step at a time."""

from pathlib import Path

import numpy as np

from alula.assess.boards import FLAGS, CBoard
from alula.export.c import FILES

STRICT = (*FLAGS, "-Wall", "-Wextra", "-Werror", "-pedantic")
HOLD = np.float32([0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0])  # a setpoint at the origin


class CPilot(CBoard):
    def __init__(self, folder):
        super().__init__({name: Path(folder, name).read_text() for name in FILES}, STRICT)

    def step(self, state, setpoint):
        """The status and the command."""
        command = np.empty(self.channels, "f")
        return self.call("alula_step", self.memory, np.array(state, "f"), np.array(setpoint, "f"), command), command

    def thrust(self, state, command):
        thrust = np.empty(self.rotors, "f")
        self.call("alula_thrust", np.array(state, "f"), np.array(command, "f"), thrust)
        return thrust
