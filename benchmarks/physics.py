"""Physics steps a second, beside Crazyflow: python -m benchmarks.physics [VEHICLES...]

Both fly the brushless Crazyflie at 500 Hz under held rotor commands, with rotor lag, a thrust polynomial and
drag, and no ground. Each is timed in a process of its own, so that neither has the other's flags.
"""

import os
import subprocess
import sys
import timeit

import numpy as np

RATE, STEPS = 500, 500


def alula_step(count):
    import alula

    alula.configure()
    import jax

    from alula.core.spatial import LEVEL, ZERO
    from alula.core.task import as_arrays
    from alula.physics.body import Body
    from alula.physics.fleet import fly_fleet
    from alula.physics.flight import Command, Flight
    from alula.physics.vehicle import Vehicle

    vehicle = as_arrays(Vehicle.of(alula.load_airframe("crazyflie-brushless"), 1 / RATE))
    flights = jax.tree.map(lambda value: np.full(count, value, "f"), Flight(Body(ZERO, ZERO, LEVEL, ZERO), (0.6,) * 4))
    commands = Command(tuple(np.random.default_rng(0).uniform(0.6, 0.601, (4, count)).astype("f")))
    arguments = jax.device_put((vehicle, flights, commands))
    return lambda: jax.block_until_ready(fly_fleet(*arguments, STEPS))


def crazyflow_step(count, sharded):
    if sharded:
        os.environ["JAX_NUM_CPU_DEVICES"] = str(len(os.sched_getaffinity(0)))
    import crazyflow
    import jax
    from crazyflow.sim.pipeline import remove_fn
    from crazyflow.sim.sharding import world_mesh

    device = "cpu" if jax.default_backend() == "cpu" else "gpu"
    sim = crazyflow.sim.Sim(n_worlds=count, control="rotor_vel", dynamics="first_principles", freq=RATE, device=device)
    remove_fn(sim.step_pipeline, "clip_floor_pos")
    sim.rotor_vel_control(np.random.default_rng(0).uniform(16000, 16014, (count, 1, 4)))
    if sharded:
        sim.shard(world_mesh(jax.devices()))
    step = sim.build_step_fn()
    return lambda: jax.block_until_ready(step(sim.data, STEPS))


ENGINES = {
    "Alula": alula_step,
    "Crazyflow": lambda count: crazyflow_step(count, False),
    "Crazyflow, sharded": lambda count: crazyflow_step(count, True),
}


def main():
    if sys.argv[1:] and sys.argv[1] in ENGINES:
        count = int(sys.argv[2])
        print(count * STEPS / np.median(timeit.repeat(ENGINES[sys.argv[1]](count), number=1, repeat=12)[1:]))
        return
    print(f"| Vehicles | {' | '.join(ENGINES)} | Ratio to the better |\n|---|---|---|---|---|")
    for count in sys.argv[1:] or ["1024", "16384"]:
        commands = ([sys.executable, "-m", "benchmarks.physics", name, count] for name in ENGINES)
        ours, *theirs = (float(subprocess.check_output(command).split()[-1]) for command in commands)
        rates = " | ".join(f"{rate / 1e6:.1f} M" for rate in (ours, *theirs))
        print(f"| {int(count):,} | {rates} | {ours / max(theirs):.1f}× |")


if __name__ == "__main__":
    main()
