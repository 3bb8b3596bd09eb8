"""The bundled team policies beside their baselines, on unseen episodes: python -m benchmarks.swarms [TASK [RUN]]

With --scaling, it times a step of `swarm` for 100 and 1,000 vehicles. With --tune BASELINE, it searches that one's
gains by the cross-entropy method, from those that it has.
"""

import sys
import time
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np

import alula
from alula.core import noise
from alula.core.rollout import reset, rollout
from alula.runs.resolving import resolve

SEED = 2027
CONDITIONS = {
    "swarm": {
        "The default": {},
        "30% of packets lost": {"radio.loss": 0.3},
        "64 vehicles": {"vehicles": 64},
    },
    "formation": {"The default": {}},
    "cover": {"The default": {}},
}
# For each baseline: its task, the steps and episodes that judge a candidate, and what is to be greatest.
TUNING = {
    "orca": ("swarm", 60, 64, lambda metrics: metrics["success"] - 0.05 * jnp.nan_to_num(metrics["time"], nan=9.0)),
    **dict.fromkeys(
        ["consensus", "relay"], ("formation", 210, 4, lambda metrics: -metrics["error"] - metrics["collided"])
    ),
    "lloyd": ("cover", 300, 20, lambda metrics: metrics["success"] - metrics["collided"]),
}


def fly(task, policy, worlds, keys, steps, record):
    """One step's noise at a time, which keeps a large team's out of memory."""

    def step(worlds, index):
        draws = noise.normal(noise.fold(keys, index), 1, task.noise_size)
        worlds, outcome = rollout(task, policy, worlds, draws, lambda *step: record(step[-1]))
        return worlds, jax.tree.map(lambda rows: rows[0], outcome)

    return jax.lax.scan(step, worlds, jnp.arange(steps))[1]


def tune(baseline, generations=20, spread=0.3, candidates=20, kept=5):
    name, steps, episodes, worth = TUNING[baseline]
    recipe, rng = resolve(name, interface=baseline), np.random.default_rng(100)
    task = recipe.build_task()
    task = replace(task, crafts=task.crafts.for_training()) if name == "cover" else task  # whose episodes are long
    policy = recipe.build_policy(task)
    together = min(candidates, max(80 // episodes, 1))

    @jax.jit
    def worths(tunings, keys):
        keys, tuned = jnp.tile(keys, (len(tunings), 1)), replace(policy, tuning=jnp.repeat(tunings.T, episodes, 1))
        ended, values = fly(task, tuned, reset(task, keys), keys, steps, lambda step: (step.ended, worth(step.metrics)))
        return values[ended.at[-1].set(True).argmax(0), np.arange(len(keys))].reshape(-1, episodes).mean(1)

    mean, spread = policy.tuning, np.full(policy.tuning.shape, float(spread))
    for _ in range(int(generations)):
        keys = rng.integers(2**32, size=(episodes, 2), dtype=np.uint32)
        tunings = np.float32(rng.normal(mean, spread, (candidates, len(mean))))
        values = np.concatenate([worths(part, keys) for part in np.split(tunings, candidates // together)])
        best = tunings[np.argsort(-values)[:kept]]
        spread = np.sqrt(0.8 * spread**2 + 0.2 * np.square(best - mean).mean(0))
        mean = mean + 0.7 * (best.mean(0) - mean)
        print(f"{np.median(values):.3f}", end=" ", flush=True)
    print({key: float(f"{gain:.3g}") for key, gain in task.interface.tuned(mean).gains._asdict().items()})


def scaling(steps=30, repeats=9):
    """A whole step of one world, early in its episode: radio, network, full flight model and collisions."""
    run, keys, flights = alula.load("builtin:swarm"), np.uint32([[SEED, 0]]), {}
    for count in (100, 1000):
        task = run.retried(None, None, {"vehicles": count})[0].build_flight(run.interface)
        worlds = jax.jit(reset)(task, keys)
        flight = jax.jit(
            lambda worlds, task=task: fly(task, run.policy, worlds, keys, steps, lambda step: step.metrics)
        )
        flights[count] = flight.lower(worlds).compile(), worlds
    times = dict.fromkeys(flights, np.inf)
    for count, (flight, worlds) in [*flights.items()] * repeats:
        start = time.process_time()
        jax.block_until_ready(flight(worlds))
        times[count] = min(times[count], (time.process_time() - start) / steps)
    print(
        *(f"{count} vehicles: {1e3 * each:.2f} ms;" for count, each in times.items()),
        f"{times[1000] / times[100]:.1f}×",
    )


def score(task, name=None):
    run = alula.load(name or f"builtin:{task}")
    for label, settings in CONDITIONS[task].items():
        for pilot, check in run.evaluate(1000, SEED, settings).checks.items():
            names = sorted(
                check.metrics.keys() - {"return", "length", "terminated"}, key=lambda key: (key != "success", key)
            )
            figures = (f"{key} {check.metrics[key]:.4f} ± {check.intervals[key]:.4f}" for key in names)
            print(f"| {task} | {label} | {pilot} | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    alula.configure()
    match sys.argv[1:]:
        case ["--tune", *given]:
            tune(*given)
        case ["--scaling"]:
            scaling()
        case []:
            for each in CONDITIONS:
                score(each)
        case given:
            score(*given)
