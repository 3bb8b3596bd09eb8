"""Do the model-free learners fly on their defaults? python -m benchmarks.learners [--airframe NAME] [LEARNER...]

Each row is one whole command through `motors`. A learner's first row starts from an empty cache.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

UNSEEN_SEEDS = (14, 15, 16)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("learners", nargs="*", default=["ppo", "sac", "td3"])
    parser.add_argument("--airframe", default="crazyflie")
    parser.add_argument("--seeds", nargs="+", default=UNSEEN_SEEDS)
    options, alula = parser.parse_args(), [sys.executable, "-m", "alula"]
    print("| Learner | Seed | Seconds | Within 10 cm | Within 5 cm | Tracking, cm |\n" + "|---" * 6 + "|")
    for learner in options.learners:
        with tempfile.TemporaryDirectory() as scratch:
            call = {"env": os.environ | {"ALULA_CACHE": scratch}, "stdout": subprocess.PIPE}
            for seed in map(str, options.seeds):
                out, started = Path(scratch, seed), time.perf_counter()
                choices = ["--airframe", options.airframe, "--interface", "motors", "--algo", learner, "--seed", seed]
                subprocess.run([*alula, "train", "pose", *choices, "--out", out], **call)
                seconds, strict = (
                    time.perf_counter() - started,
                    json.loads((out / "metrics.json").read_text())["policy"],
                )
                loose = subprocess.run(
                    [*alula, "eval", out, "--json", "--set=check.position=0.1", "--set=nmpc=false"], **call
                )
                shares = f"{json.loads(loose.stdout)['policy']['success']:.1%} | {strict['success']:.1%}"
                print(
                    f"| {learner} | {seed} | {seconds:.0f} | {shares} | {100 * strict['tracking_error']:.1f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
