"""Gymnasium vector environments, beside Crazyflow's: python -m benchmarks.environments [ENVIRONMENTS...]

Both step at 100 Hz with NumPy in and out, and restart episodes as they end. Each has a process of its own.
"""

import sys
import time

import numpy as np

from benchmarks.side_by_side import compare

SECONDS = 4.0


def steps_per_second(envs, action):
    envs.reset(seed=0)
    actions = np.tile(np.float32(action), (envs.num_envs, 1))

    def run(seconds):
        steps, started = 0, time.perf_counter()
        while time.perf_counter() - started < seconds or steps < 100:
            for part in envs.step(actions)[:4]:
                np.asarray(part)
            steps += 1
        return steps * envs.num_envs / (time.perf_counter() - started)

    return [run(SECONDS), run(SECONDS)][1]  # the first compiles


def ours(count):
    import gymnasium

    import alula

    alula.configure()
    return steps_per_second(gymnasium.make_vec("alula/Pose-v0", count, airframe="crazyflie"), [0, 0, 0, 0])


def crazyflow(count):
    from crazyflow.envs import FigureEightEnv

    return steps_per_second(FigureEightEnv(num_envs=count, freq=100), [0, 0, 0, 0.3])


if __name__ == "__main__":
    compare("benchmarks.environments", {"Alula": ours, "Crazyflow": crazyflow}, sys.argv[1:] or ["1", "1024"])
