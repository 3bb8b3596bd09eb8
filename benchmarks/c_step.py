"""The exported C against Python, and its time a step: python -m benchmarks.c_step RUN..."""

import sys
import tempfile
import timeit

import jax
import numpy as np

import alula
from alula.core.rollout import reset, rollout
from alula.pilots.pilot import Setpoint
from benchmarks.c_pilot import CPilot


def flown_inputs(run, steps=1000, episodes=4):
    """Estimates and setpoints, as rows of floats, from the pilot's own flights. Also their pytree structure."""
    task = run.recipe.build_flight(run.pilot.interface)

    def record(world, view, hidden, outcome):
        estimate = task.estimator.estimate(world.state.flight, world.state.bias, [0.0] * task.noise_size, None)
        return jax.tree.map(jax.numpy.float32, (estimate, Setpoint(*view.context[1])))

    worlds = jax.jit(lambda: reset(task, jax.random.split(np.uint32([7, 7]), episodes), run.policy.hidden_size))()
    noise = jax.random.normal(jax.random.key(7), (steps // episodes, task.noise_size, episodes))
    leaves, structure = jax.tree.flatten(jax.jit(lambda: rollout(task, run.pilot.policy, worlds, noise, record)[1])())
    rows = np.stack([leaf.T.ravel() for leaf in leaves], axis=1)
    return rows + np.random.default_rng(7).normal(0, 0.002, rows.shape).astype("f"), structure


def largest_gaps(run, pilot, rows, structure):
    """In the command and, relative to its size, in the memory. Each step starts from the C's memory."""
    fresh, layout = jax.tree.flatten(run.pilot.reset())
    step, gaps = jax.jit(run.pilot.step), []
    for row in rows:
        memory, command, _ = step(layout.unflatten(pilot.memory[0, : len(fresh)].copy()), *structure.unflatten(row))
        memory, command = (np.array(jax.tree.leaves(tree)) for tree in (memory, command))
        status, result = pilot.step(row[:-16], row[-16:])
        assert status == 0
        kept = np.abs(pilot.memory[0, : len(fresh)] - memory) / np.maximum(np.abs(memory), 1)
        gaps.append((np.abs(result - command).max(), kept.max()))
    return np.max(gaps, axis=0)


def main():
    alula.configure()
    print("| Run | Largest gap in a command | µs a step |\n|---|---|---|")
    for name in sys.argv[1:] or ["builtin:pose"]:
        run = alula.load(name)
        with tempfile.TemporaryDirectory() as folder:
            run.export("c", folder)
            pilot, (rows, structure) = CPilot(folder), flown_inputs(run)
        gap, _ = largest_gaps(run, pilot, rows, structure)
        seconds = np.median(timeit.repeat(lambda: pilot.replay(rows), number=1, repeat=101))  # noqa: B023
        print(
            f"| {run.recipe.airframe.name}, {run.recipe.interface.name} | {gap:.1e} | {1e6 * seconds / len(rows):.2f} |"
        )


if __name__ == "__main__":
    main()
