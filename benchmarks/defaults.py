"""Do the defaults fly everything? python -m benchmarks.defaults [--interface NAME] [AIRFRAME...]

An airframe is a preset, a file, or the number of a random frame. By default: every preset, and 20 random
frames that no default was tuned on.
"""

import argparse
import tempfile

import alula
from alula.airframes.files import MULTIROTORS
from benchmarks.frames import random_frame

UNSEEN_FRAMES, UNSEEN_SEEDS = range(1000, 1020), (11, 12, 13)


def main():
    alula.configure()
    parser = argparse.ArgumentParser()
    parser.add_argument("airframes", nargs="*", default=[*MULTIROTORS, *map(str, UNSEEN_FRAMES)])
    parser.add_argument("--interface", default="residual")
    parser.add_argument("--seeds", type=int, nargs="+", default=UNSEEN_SEEDS)
    options, pairs = parser.parse_args(), []
    print(
        "| Airframe | Seed | Success | Wind, cm | over geometric | Tracking, cm | over geometric |\n" + "|---" * 7 + "|"
    )
    for name in options.airframes:
        airframe = alula.Airframe(**random_frame(int(name))) if name.isdigit() else alula.load_airframe(name)
        for seed in options.seeds:
            with tempfile.TemporaryDirectory() as out:
                settings = {"check.margins": False}
                run = alula.train("pose", airframe, interface=options.interface, seed=seed, settings=settings, out=out)
            policy, baseline = (check.metrics for check in run.evaluation.checks.values())
            errors = [(policy[key], policy[key] / baseline[key]) for key in ("wind_error", "tracking_error")]
            pairs.append((run.evaluation.passed, all(ratio <= 0.5 for _, ratio in errors)))
            cells = " | ".join(f"{100 * error:.2f} | {ratio:.2f}" for error, ratio in errors)
            print(f"| {airframe.name} | {seed} | {policy['success']:.1%} | {cells} |", flush=True)
    print(f"\nOf {len(pairs)}: {sum(ok for ok, _ in pairs)} passed, {sum(map(all, pairs))} with both errors halved.")


if __name__ == "__main__":
    main()
