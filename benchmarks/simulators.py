"""The same episodes in each simulator: python -m benchmarks.simulators [RUN]"""

import sys
import time

import alula
from alula.runs.checking import Bench

EPISODES, SEED, CASES = 256, 7, ["jump", "throw", "tracking", "wind"]


def main():
    alula.configure()
    run = alula.load(sys.argv[1] if sys.argv[1:] else "builtin:pose")
    recipe, flown = run.retried(EPISODES, SEED, {"cases": CASES, "margins": False})
    print("| Simulator | Success | Tracking, cm | Wind, cm | Throw, m lost | CPU seconds |\n|---|---|---|---|---|---|")
    for sim in ["alula", "mujoco"] + ["l2f"] * (recipe.layout == [False] * 4):
        began = time.process_time()
        figures = Bench.of(recipe, flown, sim).check(run.pilot, lambda _: None).metrics
        errors = (
            f"{100 * figures['tracking_error']:.2f} | {100 * figures['wind_error']:.2f} | {figures['height_lost']:.2f}"
        )
        print(f"| {sim} | {figures['success']:.1%} | {errors} | {time.process_time() - began:.0f} |", flush=True)


if __name__ == "__main__":
    main()
