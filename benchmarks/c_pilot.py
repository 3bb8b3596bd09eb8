"""An exported pilot, compiled and called through the C interface alone."""

import ctypes
import re
import subprocess
from pathlib import Path

import numpy as np

STRICT = ["-std=c99", "-O2", "-Wall", "-Wextra", "-Werror", "-pedantic"]
HOLD = np.float32([0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0])  # a setpoint at the origin

HARNESS = """
#include "alula_pilot.h"

int memory_floats(void) { return sizeof(alula_memory) / sizeof(float); }

void replay(alula_memory *memory, const alula_state *states, const alula_setpoint *setpoints, int steps)
{
    alula_command command;
    for (int i = 0; i < steps; i++) alula_step(memory, states + i, setpoints + i, &command);
}
"""


def _address(array):
    return ctypes.c_void_p(array.ctypes.data)


class CPilot:
    """Structs are arrays of floats, in the header's order."""

    def __init__(self, folder):
        folder = Path(folder)
        (folder / "harness.c").write_text(HARNESS)
        command = ["cc", *STRICT, "-shared", "-fPIC", "alula_pilot.c", "harness.c", "-lm", "-o", "pilot.so"]
        subprocess.run(command, cwd=folder, check=True)
        self.library = ctypes.CDLL(str(folder.resolve() / "pilot.so"))
        sizes = dict(re.findall(r"#define ALULA_(\w+) (\d+)", (folder / "alula_pilot.h").read_text()))
        self.rotors = int(sizes["ROTORS"])
        self.channels = self.rotors + int(sizes["JOINTS"])
        self.memory = np.zeros(self.library.memory_floats(), np.float32)
        self.reset()

    def reset(self):
        self.library.alula_reset(_address(self.memory))

    def step(self, state, setpoint):
        """The status and the command."""
        arrays = [self.memory, np.array(state, "f"), np.array(setpoint, "f"), np.empty(self.channels, "f")]
        return self.library.alula_step(*map(_address, arrays)), arrays[-1]

    def thrust(self, state, command):
        arrays = [np.array(state, "f"), np.array(command, "f"), np.empty(self.rotors, "f")]
        self.library.alula_thrust(*map(_address, arrays))
        return arrays[-1]

    def replay(self, states, setpoints):
        self.library.replay(*map(_address, (self.memory, states, setpoints)), len(states))
