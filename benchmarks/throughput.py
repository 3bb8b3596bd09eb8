"""Steps a second while learning: python -m benchmarks.throughput [--airframe NAME] [--algo NAME] [--set KEY=VALUE]...

One whole training through `motors`, timed from its first update to its last, checkpoints included; then its check.
"""

import argparse
import tempfile
import time

import jax

import alula
from alula.runs.overrides import parse_assignments


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--airframe", default="beetle")
    parser.add_argument("--interface", default="motors")
    parser.add_argument("--algo", default="ppo")
    parser.add_argument("--seed", type=int, default=11)
    parser.add_argument("--set", action="append", default=[])
    options, stamps, started = parser.parse_args(), [], time.perf_counter()
    alula.configure()

    def progress(stage, _):
        if stage == "Training":
            stamps.append(time.perf_counter())

    choices = {"interface": options.interface, "algo": options.algo, "seed": options.seed}
    with tempfile.TemporaryDirectory() as out:
        settings = parse_assignments(options.set)
        run = alula.train("pose", options.airframe, **choices, settings=settings, out=out, progress=progress)
    learner, seconds = run.recipe.learner.settings, stamps[-1] - stamps[0]
    rate = (len(stamps) - 1) * learner.worlds * learner.horizon / seconds
    print(
        f"{jax.devices()[0].device_kind}: {rate / 1e6:.3g} M steps a second for {seconds:.1f} s; "
        f"{time.perf_counter() - started:.0f} s in all. {run.evaluation.verdict}"
    )


if __name__ == "__main__":
    main()
