"""The bundled separation policy beside its baselines: python -m benchmarks.separation [PART...]

`files` needs BlueSky's scenarios in ../shared/data/traffic. `tune` and `tune_bluesky` print the baselines' searches.
"""

import time
from itertools import product, starmap
from pathlib import Path

import jax
import numpy as np

import alula
from alula.assess.in_bluesky import TICKS, MvpSettings, Sky, fly_in_bluesky
from alula.assess.scores import episode_keys, play
from alula.core import noise
from alula.core.policy import Policy
from alula.core.rollout import reset, rollout
from alula.core.task import as_arrays
from alula.physics.traffic import Clearance, fly
from alula.pilots.traffic.mvp import Mvp
from alula.pilots.traffic.search import Search
from alula.runs.resolving import resolve
from alula.tasks.traffic.separation.globe import Plane
from benchmarks.parts import run_parts

SEED, TUNING, WINDOW = 2027, 100, 20
FILES = Path(__file__).parents[2] / "shared" / "data" / "traffic"
CONDITIONS = {
    "The default": {},
    "Air taxis": {"scale": "air-taxi"},
    "Surveillance errors × 3": {"noise": 3},
    "20% uncooperative": {"uncooperative": 0.2},
    "With level changes": {"levels": True},
    "With the shield": {"shield": True},
}


def show(label, scores):
    for name, score in scores.checks.items():
        figures, count = score.metrics, score.episodes
        row = f"{figures['losses'] * count:.0f} | {figures['resolved']:.3%} | {figures['success']:.1%}"
        print(f"| {label} | {name} | {count} | {row} | {figures['delay']:.1f} | {figures['arrived']:.2%} |", flush=True)


def own(_):
    for label, settings in CONDITIONS.items():
        show(label, alula.load("builtin:separation").evaluate(102, SEED, settings))


def bluesky(_):
    show("Generated", alula.load("builtin:separation").evaluate(320, SEED, sim="bluesky"))


def files(_):
    for name in ("nosyn-super-8.scn", "nosyn-super-16.scn", "WALL.SCN", "ASAS-05.scn"):
        show(name, alula.load("builtin:separation").evaluate(seed=SEED, sim="bluesky", scenario=FILES / name))


def speed(_):
    """Aircraft stepped in a second of CPU time."""
    for count, worlds in ((30, 256), (1000, 8)):
        task = resolve("separation", settings={"aircraft": count, "layout": "free"}).build_task()
        keys = episode_keys(SEED, worlds)
        for window, steps, reso in ((_moved, TICKS * WINDOW, "OFF"), (_resolved, WINDOW, "MVP")):
            ours = worlds * count * steps / min(_seconds(window, task, keys) for _ in range(3))
            sky = Sky(Plane(0, 0), task, MvpSettings(), jax.jit(jax.vmap(task.reset))(keys[:1]), ["B744"] * count)
            sky.bluesky.stack.stack(f"RESO {reso}")
            sky.admit(np.ones(count, bool))
            theirs = count * TICKS * WINDOW / sum(_seconds(sky.step) for _ in range(TICKS * WINDOW))
            print(f"{count} aircraft, RESO {reso}: ours {ours:,.0f}, BlueSky {theirs:,.0f}: {ours / theirs:.0f} times")


@jax.jit
def _moved(task, keys):
    """Steps of 1 s, as BlueSky's: each follows the route, and tests every pair."""
    scale, dt = task.scale, task.scale.dt / TICKS

    def episode(key):
        (flights, *_), start = task.reset(key)

        def step(traffic, _):
            leg = flights.leg(traffic.leg)
            clearance = Clearance(leg.bearing(traffic.aircraft.position, scale.zone), leg.speed, leg.end.z)
            return traffic.moved(flights, fly(traffic.aircraft, clearance, scale.limits, dt), dt, scale), None

        return jax.lax.scan(step, start, length=TICKS * WINDOW)[0]

    return jax.vmap(episode, out_axes=-1)(keys)


@jax.jit
def _resolved(task, keys):
    """The task's own steps of 10 s, with surveillance, MVP and four moves in each."""
    draws = noise.normal(keys, WINDOW, task.noise_size)
    return rollout(task, Policy(Mvp()), reset(task, keys), draws, lambda *_: ())[0]


def _seconds(function, *arguments):
    started = time.process_time()
    jax.block_until_ready(function(*arguments))
    return time.process_time() - started


def tune(_):
    task = resolve("separation").build_task()
    methods = [Mvp(*values) for values in product((1.1, 1.2, 1.35), (2.0, 3.0, 5.0, 6.5, 8.0), (0.0, 1.0))]
    methods += [Search(*values) for values in product((1.17, 1.25, 1.5), (1.5, 3.0, 5.0), (0.05, 0.5))]
    for method in methods:
        figures = play(task, Policy(as_arrays(method)), episode_keys(TUNING, 68), 2000)[0]
        print(method, {name: f"{figures[name].mean():.2f}" for name in ("losses", "delay")}, flush=True)


def tune_bluesky(_):
    recipe = resolve("separation")
    task = recipe.build_task()
    for mvp in starmap(MvpSettings, product(("BOTH", "HDG"), (1.05, 1.25, 1.5), (2.5, 4.0, 7.5))):
        parts = [
            fly_in_bluesky(task, task.baselines()["no action"], key[None], recipe.task.settings, mvp)[0]
            for key in episode_keys(TUNING, 3)
        ]
        print(mvp, {name: f"{np.mean([part[name] for part in parts]):.2f}" for name in parts[0]}, flush=True)


if __name__ == "__main__":
    run_parts([own, bluesky, files, speed, tune, tune_bluesky], "runs/separation")
