"""Flying on after a rotor dies: python -m benchmarks.fault [--gains] [AIRFRAME]...

--gains learns the controller's gains alone.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import alula
from alula.assess.check import Result

SEEDS, EPISODES = (1, 2, 3), 1000


def kept(check):
    """The share of episodes that stayed up and within 1.5 m, and their median largest error."""
    results = Result(*check.results.T)
    return f"{np.mean((results.crashed == 0) & (results.peak_error <= 1.5)):.1%}, {np.median(results.peak_error):.2f} m"


def main():
    alula.configure()
    settings = {"check.episodes": EPISODES, "bound": int("--gains" not in sys.argv)}
    print("| Airframe | Seed | Policy | Untrained | Geometric | Passed | CPU seconds |\n|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for airframe in [name for name in sys.argv[1:] if name != "--gains"] or ["hexa", "beetle", "racer"]:
            for seed in SEEDS:
                began = time.process_time()
                run = alula.train(
                    "fault", airframe, seed=seed, settings=settings, out=Path(scratch, f"{airframe}{seed}")
                )
                shares = " | ".join(kept(run.evaluation.checks[name]) for name in ("policy", "tolerant", "geometric"))
                print(
                    f"| {airframe} | {seed} | {shares} | {run.passed} | {time.process_time() - began:.0f} |", flush=True
                )


if __name__ == "__main__":
    main()
