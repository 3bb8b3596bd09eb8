"""The verifier on ACAS Xu: python -m benchmarks.verify FOLDER

FOLDER holds Katz et al.'s networks as .nnet, their properties as prop_N.vnnlib, and verdicts.csv with the columns
network (such as 1_9), property and verdict.
"""

import csv
import sys
import time
from collections import Counter
from pathlib import Path

import alula

TIMEOUT = 116.0  # s


def cases(folder):
    for row in csv.DictReader((folder / "verdicts.csv").read_text().splitlines()):
        network = folder / f"ACASXU_run2a_{row['network']}_batch_2000.nnet"
        yield network, folder / f"prop_{row['property']}.vnnlib", row["verdict"]


def main():
    alula.configure()
    tally, times, cpu = Counter(), [], time.process_time()
    for network, claim, known in cases(Path(sys.argv[1])):
        started = time.perf_counter()
        proof = alula.verify(network, claim, TIMEOUT)
        times.append(time.perf_counter() - started)
        tally[known, proof.verdict] += 1
        print(f"{network.stem} {claim.stem}: {proof.verdict} in {times[-1]:.2f} s, {proof.boxes:,} boxes", flush=True)
    print(*(f"known as {known}, found {found}: {count}" for (known, found), count in tally.items()), sep="\n")
    print(f"{sum(times):.1f} s in all, of which the longest {max(times):.1f}; {time.process_time() - cpu:.0f} s of CPU")


if __name__ == "__main__":
    main()
