"""Our policy.tar beside stock RAPTOR, in l2f and at 400 Hz: python -m benchmarks.px4_flight [SEED|RUN]...

A seed is trained on l2f's Crazyflie, with default settings.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import foundation_policy
import jax
import numpy as np

import alula
from alula.core.spatial import Quat, Vec
from alula.physics.body import Body
from alula.physics.flight import Command, Flight, fly
from alula.physics.vehicle import Vehicle
from benchmarks import l2f_flight
from benchmarks.c_pilot import HOLD
from benchmarks.l2f_flight import Simulator, eight
from benchmarks.mc_raptor import Module, load_policy

GYRO_RATE, STARTS, LAPS = 400, 100, (5.5, 10.0)  # Hz, a count, s


def in_l2f(policy, path, seconds, starts):
    """The distance from the setpoint, for each start and step."""
    simulator = Simulator(seed=1)
    return np.array([l2f_flight.fly(simulator, Module(policy), path, seconds) for _ in range(starts)])


def at_gyro_rate(policy, path, seconds, starts):
    """The same in our model of that vehicle, from the same starts."""
    simulator, rows = Simulator(seed=1), []
    for _ in range(starts):
        simulator.restart()
        rows.append([*simulator.body(), *simulator.state.rpm])
    vehicle, rows = Vehicle.of(simulator.airframe(), 1 / GYRO_RATE), np.float32(rows)

    @jax.jit
    @jax.vmap
    def advance(row, throttle):
        body = Body(Vec(*row[:3]), Vec(*row[3:6]), Quat(row[6], Vec(*row[7:10])), Vec(*row[10:13]))
        return jax.numpy.stack(jax.tree.leaves(fly(vehicle, Flight(body, tuple(row[13:])), Command(tuple(throttle)))))

    module, errors = Module(policy, GYRO_RATE // 100), []
    for step in range(round(seconds * GYRO_RATE)):
        setpoint = path(step / GYRO_RATE)
        errors.append(np.linalg.norm(rows[:, :3] - setpoint[:3], axis=1))
        rows = np.asarray(advance(rows, module.step(rows, setpoint)[1]))
    return np.transpose(errors)


def score(flights, policy):
    """Starts recovered, the hold error and each figure-eight's, counted as in `l2f_flight.score`."""
    held = np.split(flights(policy, lambda _: HOLD, 6.0, STARTS), 6, axis=1)[-1]
    laps = [np.split(flights(policy, partial(eight, lap=lap), 3 * lap, STARTS // 10), 3, axis=1)[1:] for lap in LAPS]
    return int((held.max(axis=1) < 0.1).sum()), held.mean(), *(np.sqrt(np.mean(np.square(lap))) for lap in laps)


def exported(name):
    with tempfile.TemporaryDirectory() as scratch:
        if name.isdigit():
            airframe = Simulator(0).airframe()
            run = alula.train("pose", airframe, interface="px4-raptor", seed=int(name), out=Path(scratch, "run"))
        else:
            run = alula.load(name)
        return load_policy(run.export("px4-raptor", scratch)[0])


def main():
    alula.configure()
    policies = {"RAPTOR": foundation_policy.Raptor()} | {name: exported(name) for name in sys.argv[1:] or ["11"]}
    print("| Policy | Simulator | Recovered | Hold, cm | Eight in 5.5 s, cm | In 10 s, cm |\n|---|---|---|---|---|---|")
    for where, flights in (("l2f, 100 Hz", in_l2f), (f"ours, {GYRO_RATE} Hz", at_gyro_rate)):
        for name, policy in policies.items():
            recovered, *errors = score(flights, policy)
            print(f"| {name} | {where} | {recovered} | {' | '.join(f'{100 * error:.2f}' for error in errors)} |")


if __name__ == "__main__":
    main()
