"""Whole processes, from command to result: python -m benchmarks.command [REFERENCE COMMAND...]

A reference command, if given, is timed in the same rounds.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

ALULA, ROUNDS = str(Path(sys.executable).with_name("alula")), 3


def measure(command, folder):
    """Seconds, and peak memory in MB."""
    environment, started = os.environ | {"ALULA_CACHE": f"{folder}/cache"}, time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def main():
    train = [ALULA, "train", "pose", "--airframe", "beetle"]
    commands = {
        "train, empty cache": train,
        "train, warm cache": train,
        "eval": [ALULA, "eval", "runs/pose-beetle"],
        "eval without NMPC": [ALULA, "eval", "runs/pose-beetle", "--set", "nmpc=false"],
        "export": [ALULA, "export", "runs/pose-beetle", "--to", "c", "--out", "c"],
        "--help": [ALULA, "--help"],
    } | ({"reference": sys.argv[1:]} if sys.argv[1:] else {})
    rounds = []
    for _ in range(ROUNDS):
        with tempfile.TemporaryDirectory() as folder:
            rounds.append([measure(command, folder) for command in commands.values()])
    print("| Command | Seconds | Peak memory, MB |\n|---|---|---|")
    for name, (seconds, memory) in zip(commands, np.median(rounds, axis=0), strict=True):
        print(f"| {name} | {seconds:.2f} | {memory:.0f} |")


if __name__ == "__main__":
    main()
