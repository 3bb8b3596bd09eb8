"""The Crazyflie controller on an emulated Cortex-M4: python -m benchmarks.cortex_m4 RUN...

It needs arm-none-eabi-gcc with newlib, and the `unicorn` package.
"""

import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
import unicorn
from unicorn import arm_const as arm

import alula
from alula.airframes.signals import newtons
from alula.pilots.quad import corner_order
from benchmarks.c_step import flown_inputs

STAND_IN = Path(__file__).parent / "crazyflie"
HEADERS = ("controller.h", "controller_pid.h", "platform_defaults.h", "pm.h", "supervisor.h")
FIRMWARE_FLAGS = ["-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16", "-fno-math-errno", "-Os"]
WARNINGS = ["-Wall", "-Wextra", "-Wdouble-promotion", "-Werror"]
START, SIZE, STACK, PAINT = 0x20000000, 0x100000, 0x2000, b"\xa5"
DISABLED, ABSOLUTE, VELOCITY = range(3)  # a setpoint's modes
LEGACY, FORCE = 0, 2  # a control's


class Platform(NamedTuple):
    """From the firmware's platform_defaults: N for one rotor, and ascending powers of a motor's volts."""

    least: float
    most: float
    curve: tuple[float, ...]


BRUSHED = Platform(0.0128176, 0.12, (-0.0247654, 0.0652379, -0.0267925, 0.00677679))
BRUSHLESS = Platform(0.0213626, 0.2, (-0.0140589, 0.0426527, 0.00183278, 0.0020577))


class Inputs(NamedTuple):
    """As in stabilizer.c. By default, a hover that is sent up."""

    position: tuple = (0, 0, 1)
    velocity: tuple = (0, 0, 0)
    attitude: tuple = (1, 0, 0, 0)
    gyro: tuple = (0, 0, 0)  # degrees a second
    voltage: float = 3.7
    goal: tuple = (0, 0, 1.06)
    goal_velocity: tuple = (0, 0, 0)
    goal_acceleration: tuple = (0, 0, 0)
    goal_attitude: tuple = (0, 0, 0, 0)
    yaw: float = 0  # degrees
    yaw_rate: float = 0
    thrust: float = 0
    modes: tuple = (ABSOLUTE, ABSOLUTE, ABSOLUTE, ABSOLUTE, DISABLED)  # x, y, z, yaw, quat
    can_fly: bool = True
    tick: int = 0

    @staticmethod
    def of(row):
        """From the floats of `alula_state` and `alula_setpoint`, as a full-state setpoint."""
        *state, rates, voltage, goal, velocity, acceleration, attitude, turning = np.split(
            row, np.cumsum([3, 3, 4, 3, 1, 3, 3, 3, 4])
        )
        inputs = Inputs(*state, np.degrees(rates), voltage, goal, velocity, acceleration, attitude)
        return inputs._replace(yaw_rate=np.degrees(turning[2]), modes=(*[ABSOLUTE] * 3, DISABLED, ABSOLUTE))


def build(folder, platform):
    """The image of an exported controller in the stand-in firmware, and the address of each of its symbols."""

    def tool(name, *arguments):
        command = [f"arm-none-eabi-{name}", *arguments]
        return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout

    for header in HEADERS:
        Path(folder, header).write_text('#include "firmware.h"\n')
    defines = {"THRUST_MIN": platform.least, "THRUST_MAX": platform.most}
    defines |= {f"VMOTOR2THRUST{power}": value for power, value in enumerate(platform.curve)}
    options = [*FIRMWARE_FLAGS, *WARNINGS, "-DSTAND_IN", *(f"-D{name}={value}f" for name, value in defines.items())]
    sources = ["-I.", f"-I{STAND_IN}", "alula_controller.c", "alula_pilot.c", STAND_IN / "stabilizer.c"]
    linking = ["--specs=nano.specs", "-nostartfiles", f"-Wl,-Ttext={START:#x},-e,stabilize", "-lm", "-o", "image.elf"]
    tool("gcc", *options, *sources, *linking)
    tool("objcopy", "-O", "binary", "image.elf", "image.bin")
    symbols = {words[2]: int(words[0], 16) for words in map(str.split, tool("nm", "image.elf").splitlines())}
    return {START: Path(folder, "image.bin").read_bytes()}, symbols


class Emulator:
    """Keeps the most instructions and bytes of stack that any call has taken."""

    def __init__(self, segments, symbols):
        self.cpu, self.symbols = (
            unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB | unicorn.UC_MODE_MCLASS),
            symbols,
        )
        self.cpu.ctl_set_cpu_model(arm.UC_CPU_ARM_CORTEX_M4)
        for page in {address // SIZE * SIZE for address in (START, *segments)}:
            self.cpu.mem_map(page, SIZE)
        for address, content in segments.items():
            self.cpu.mem_write(address, content)
        self.instructions = self.stack = self._count = 0
        self._length = cache(self._instructions_in)
        self.cpu.hook_add(unicorn.UC_HOOK_BLOCK, self._enter)
        self.call("controllerOutOfTreeInit")

    def step(self, inputs):
        """The control's mode, and its four forces."""
        self.cpu.mem_write(self.symbols["inputs"], np.hstack(inputs).astype("<f4").tobytes())
        self.call("stabilize")
        *forces, mode = np.frombuffer(self.cpu.mem_read(self.symbols["outputs"], 20), "<f4")
        return mode, np.array(forces)

    def call(self, function):
        top, self._count = START + SIZE - 8, 0  # the function returns to this address, and its stack lies below
        self.cpu.mem_write(top - STACK, PAINT * STACK)
        self.cpu.reg_write(arm.UC_ARM_REG_SP, top)
        self.cpu.reg_write(arm.UC_ARM_REG_LR, top | 1)
        self.cpu.emu_start(self.symbols[function] | 1, top)
        self.instructions = max(self.instructions, self._count)
        self.stack = max(self.stack, len(self.cpu.mem_read(top - STACK, STACK).lstrip(PAINT)))

    def _enter(self, cpu, address, size, data):
        self._count += self._length(address, size)

    def _instructions_in(self, address, size):
        halves, count = iter(np.frombuffer(self.cpu.mem_read(address, size), "<u2")), 0
        for half in halves:
            count += 1
            if half >= 0xE800:  # the first half of a 32-bit instruction
                next(halves)
        return count


def largest_gap(run, emulator, platform, rows, structure):
    """In any force, as a share of the most. Each step of Python's starts from the controller's memory."""
    airframe, step = run.recipe.airframe, jax.jit(run.pilot.step)
    fresh, layout = jax.tree.flatten(run.pilot.reset())
    memory, gaps = np.array(fresh), []
    for row in rows:
        row = np.concatenate([row[:-3], [0, 0], row[-1:]], dtype="f")  # only the setpoint's yaw rate is passed on
        _, command, _ = step(layout.unflatten(memory), *structure.unflatten(row))
        thrust = newtons(airframe, command.throttle)[list(corner_order(airframe))]
        mode, forces = emulator.step(Inputs.of(row))
        assert mode == FORCE
        gaps.append(np.abs(forces - np.clip(thrust / platform.most, platform.least / platform.most + 2 / 65535, 1)))
        memory = np.frombuffer(emulator.cpu.mem_read(emulator.symbols["memory"], memory.nbytes), "<f4")
    return np.max(gaps)


def main():
    alula.configure()
    print("| Run | Largest gap in a force | Most instructions | Most stack, bytes |\n|---|---|---|---|")
    for name in sys.argv[1:]:
        run = alula.load(name)
        with tempfile.TemporaryDirectory() as folder:
            run.export("crazyflie", folder, accept_risk=True)
            platform = BRUSHLESS if "cf21bl" in Path(folder, "Makefile").read_text() else BRUSHED
            emulator = Emulator(*build(folder, platform))
        gap = largest_gap(run, emulator, platform, *flown_inputs(run))
        label = f"{run.recipe.airframe.name}, {run.recipe.interface.name}"
        print(f"| {label} | {gap:.1e} | {emulator.instructions:,} | {emulator.stack} |")


if __name__ == "__main__":
    main()
