"""The predictive controller: its solutions beside IPOPT's, its time a step, and its flight check.

python -m benchmarks.nmpc [ipopt] [time] [check]
"""

import sys
import time

import jax
import numpy as np

import alula
from alula.airframes.files import MULTIROTORS, load_airframe
from alula.assess.check import CheckSettings, check
from alula.core.spatial import LEVEL, ZERO, Quat, Vec
from alula.core.task import as_arrays
from alula.pilots.nmpc import nmpc_pilot
from alula.pilots.pilot import Pilot, Setpoint
from alula.sensors.estimate import Estimate
from alula.tasks.control.pose import Pose, PoseSettings

DT, SEED = 0.01, 1000  # the weights were tuned on seeds below 300
PROBLEMS, STEPS, EPISODES = 10, 500, 52


def upset(airframe, rng, size):
    """At a size of 1: about 0.5 m from the setpoint, at 1 m/s, 0.5 rad and 1 rad/s."""
    position, velocity, turn, rates = (Vec(*rng.normal(size=3) * size * each) for each in (0.3, 0.6, 0.3, 0.6))
    return as_arrays(
        Estimate(position, velocity, LEVEL @ Quat.about(turn.unit(), turn.norm()), rates, (0.0,) * airframe.joints)
    )


def against_ipopt():
    from benchmarks.ipopt import compare

    for name in ("beetle", "crazyflie"):
        airframe, rng = load_airframe(name), np.random.default_rng(SEED)
        nmpc = nmpc_pilot(airframe, DT).interface
        for size in np.geomspace(0.03, 1, PROBLEMS):
            print(name, f"{size:.2f}", compare(nmpc, upset(airframe, rng, size), Setpoint(ZERO)))


def step_time():
    """One vehicle, a call a step, in processor time over all threads."""
    for name in ("beetle", "crazyflie"):
        airframe, rng, times = load_airframe(name), np.random.default_rng(SEED), []
        pilot = jax.device_put(as_arrays(nmpc_pilot(airframe, DT)))
        step, memory, setpoint = jax.jit(Pilot.step), pilot.reset(), as_arrays(Setpoint(ZERO))
        for estimate in [upset(airframe, rng, 0.03) for _ in range(20)] * (STEPS // 20):
            began = time.process_time()
            memory, _, _ = jax.block_until_ready(step(pilot, memory, estimate, setpoint))
            times.append(time.process_time() - began)
        median, worst = np.percentile(times[2:], [50, 99]) * 1e3
        print(f"{name}: {median:.2f} ms a step, {worst:.2f} ms at the 99th percentile; {times[0]:.0f} s to compile")


def flight_check():
    for name in MULTIROTORS:
        airframe = load_airframe(name)
        interface, policy = nmpc_pilot(airframe, DT)
        limits = CheckSettings(episodes=EPISODES, margins=False)
        result = check(Pose.of(airframe, interface, PoseSettings()), policy, limits, SEED)
        failed = [case for case, each in result.cases.items() if each.success < 1]
        print(name, {key: round(value, 4) for key, value in result.metrics.items()}, *failed, flush=True)


if __name__ == "__main__":
    alula.configure()
    parts = {"ipopt": against_ipopt, "time": step_time, "check": flight_check}
    for part in sys.argv[1:] or parts:
        parts[part]()
