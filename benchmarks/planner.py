"""Tunes the planner's habits: python -m benchmarks.planner [TASK] [--set KEY=VALUE]...

A cross-entropy search on the full flight model, with new episodes in each round, none of which is ever scored.
"""

import argparse
from dataclasses import replace

import jax
import numpy as np

from alula.cli.options import prepare
from alula.core import noise
from alula.core.rollout import reset, rollout
from alula.pilots.perception.planner import Habits
from alula.runs.resolving import resolve

CANDIDATES, ELITE, EPISODES = 16, 5, 16


@jax.jit(static_argnames="steps")
def merits(task, policy, keys, steps):
    """Of each episode: 1 for success and -1 for a collision, less a little for the time taken and for near misses."""

    def record(world, view, hidden, outcome):
        near = task.scenery(world).distance(world.state.body.position) < 0.3
        return outcome.ended, outcome.ended * (outcome.metrics["success"] - outcome.metrics["collided"]), near

    draws = noise.normal(keys, steps, task.noise_size)
    _, (ended, result, near) = rollout(task, policy, reset(task, keys), draws, record)
    return ((result - 0.03 * near - 0.5 / steps) * (ended.cumsum(0) - ended == 0)).sum(0)


def search(recipe, rounds, spread, seconds):
    task, rng, names = recipe.build_task(), np.random.default_rng(1000), list(Habits.model_fields)
    pilot, steps = next(iter(task.rivals(recipe.airframe).values())).pilot, round(seconds * recipe.task.settings.rate)
    first, mean = np.array([pilot.interface.habits[name] for name in names], float), np.zeros(len(names))
    for _ in range(rounds):
        tunings = rng.normal(mean, spread, (CANDIDATES, len(mean)))
        keys = np.tile(rng.integers(2**32, size=(EPISODES, 2), dtype=np.uint32), (CANDIDATES, 1))
        policy = replace(pilot.policy, tuning=tunings.repeat(EPISODES, axis=0).T.astype(np.float32))
        merit = np.reshape(merits(task.flown(pilot), policy, keys, steps), (CANDIDATES, -1)).mean(1)
        best = tunings[np.argsort(merit)[-ELITE:]]
        mean, spread = best.mean(0), 0.6 * spread + 0.4 * best.std(0)
        habits = dict(zip(names, (first * np.exp(mean)).round(3).tolist(), strict=True))
        print(f"median {np.median(merit):.3f}, best {merit.max():.3f}: {habits}", flush=True)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("task", nargs="?", default="navigate")
    parser.add_argument("--set", action="append")
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--spread", type=float, default=0.5)
    parser.add_argument("--seconds", type=float, default=12.0, help="that an episode may take")
    options = parser.parse_args()
    search(resolve(options.task, settings=prepare(options.set)), options.rounds, options.spread, options.seconds)


if __name__ == "__main__":
    main()
