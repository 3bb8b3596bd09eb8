"""Flying on after a rotor dies: python -m benchmarks.fault [AIRFRAME]..."""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import alula
from alula.assess.check import Result
from alula.pilots.tolerant.remains import must_spin
from alula.runs.checking import Bench

SEEDS, EPISODES = (4, 5, 6), 1000
SPINS = (15, 25, 30)  # rad/s: other dampings than the one that was trained on


def kept(check):
    """The share of episodes that stayed up and within 1.5 m, and their median largest error."""
    results = Result(*check.results.T)
    return f"{np.mean((results.crashed == 0) & (results.peak_error <= 1.5)):.1%}, {np.median(results.peak_error):.2f} m"


def train(airframe, seed, out, bound=1):
    began, settings = time.process_time(), {"check.episodes": EPISODES, "bound": bound}
    run = alula.train("fault", airframe, seed=seed, settings=settings, out=Path(out, f"{airframe}-{seed}-{bound}"))
    shares = " | ".join(kept(run.evaluation.checks[name]) for name in ("policy", "tolerant", "geometric"))
    label = f"{airframe}{'' if bound else ', gains alone'}"
    print(f"| {label} | {seed} | {shares} | {run.passed} | {time.process_time() - began:.0f} |", flush=True)
    return run


def elsewhere(run, sim=None, settings=None):
    bench = Bench.of(*run.retried(256, None, settings or {}), sim)
    print(f"{run.recipe.airframe.name}, {sim or settings}: {kept(bench.check(run.pilot, lambda _: None))}", flush=True)


def main():
    alula.configure()
    airframes = sys.argv[1:] or ["hexa", "beetle", "racer"]
    print("| Airframe | Seed | Policy | Untrained | Geometric | Passed | CPU seconds |\n|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as out:
        runs = [[train(airframe, seed, out) for seed in SEEDS] for airframe in airframes]
        for airframe in airframes:
            train(airframe, SEEDS[0], out, bound=0)
        for run, *_ in runs:
            for spin in SPINS * must_spin(run.recipe.airframe):
                elsewhere(run, settings={"task.spin": spin})
            elsewhere(run, "mujoco")


if __name__ == "__main__":
    main()
