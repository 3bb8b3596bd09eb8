"""kill -9 at random moments, then --resume: python -m benchmarks.survival"""

import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np

import alula

# Checkpoints follow every update, so that many of the kills land in the middle of a write.
EAGER = "import alula.runs.training as t, alula.cli.main as cli; "
EAGER += "t.CHECKPOINT_EVERY = 0; t.CHECKPOINT_SHARE = 1e9; cli.main()"


def main():
    rng, kills = np.random.default_rng(0), 0
    train = [sys.executable, "-c", EAGER, "train", "pose", "--airframe", "racer", "--set", "updates=400", "--resume"]
    with tempfile.TemporaryDirectory() as scratch:
        whole, broken = Path(scratch, "whole"), Path(scratch, "broken")
        subprocess.run([*train, "--out", whole], check=True, stdout=subprocess.DEVNULL)
        while not (broken / "metrics.json").exists():
            with suppress(subprocess.TimeoutExpired):  # which kills it
                subprocess.run(
                    [*train, "--out", broken],
                    check=True,
                    stdout=subprocess.DEVNULL,
                    timeout=rng.uniform(1, 4 + kills / 8),
                )
                break
            kills += 1
            if (broken / "recipe.toml").exists():
                alula.load(broken)
        same = (whole / "policy.safetensors").read_bytes() == (broken / "policy.safetensors").read_bytes()
    print(f"{kills} kills, after each of which the folder loaded. The same final weights: {same}.")


if __name__ == "__main__":
    main()
