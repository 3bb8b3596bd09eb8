"""`alula identify` on simulated 100 Hz logs, as a whole process: python -m benchmarks.identify_speed [FOLDER]

The logs are kept in FOLDER, if one is given, because simulating them takes longer than fitting them.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from alula.airframes.writing import to_toml
from benchmarks.command import ALULA, measure
from benchmarks.identify import truth_of, wrong_guess
from benchmarks.identify_logs import fly_logs, save_log

CASES = (("racer", 1), ("racer", 10), ("beetle", 1))  # airframe, minutes
RUN = 30  # s: a log is several such runs, one after another


def prepare(folder, name, minutes):
    log, guess = folder / f"{name}-{minutes}.csv", folder / f"{name}.toml"
    if not log.exists():
        runs = fly_logs(truth_of(name), RUN, minutes * 60 // RUN, seed=minutes)
        save_log({column: np.concatenate([run[column] for run in runs]) for column in runs[0]}, log)
    guess.write_text(to_toml(wrong_guess(truth_of(name), np.random.default_rng(0))), encoding="utf-8")
    return [ALULA, "identify", log, "--airframe", guess, "--out", "fitted.toml", "--force"]


def main(kept=None):
    print("| Airframe | Minutes | Empty cache, s | Warm cache, s | Peak memory, MB |\n|---|---|---|---|---|")
    for name, minutes in CASES:
        with tempfile.TemporaryDirectory() as folder:
            command = prepare(Path(kept or folder).resolve(), name, minutes)
            (cold, memory), (warm, _) = measure(command, folder), measure(command, folder)
        print(f"| {name} | {minutes} | {cold:.1f} | {warm:.1f} | {memory:.0f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
