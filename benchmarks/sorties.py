"""What the benchmarks of race, gap and aerobatics share."""

import resource
import time

import alula
from benchmarks.parts import run_parts

SEED, EPISODES = 2027, 1000  # nothing was tuned on them


def trained(folder, task, settings=None, **options):
    """A run that is already in the folder is not trained again."""
    if not (folder / "metrics.json").exists():
        started, settings = time.process_time(), {"check.episodes": 128, **(settings or {})}
        alula.train(task, settings=settings, out=folder, resume=True, **options)
        seconds, memory = time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(f"{folder.name}: trained in {seconds:.0f} s of CPU; {memory:.1f} GB so far", flush=True)
    return alula.load(folder)


def show(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def main(name, *parts):
    """Each part is given the folder for its runs."""
    run_parts(parts, f"runs/benchmark-{name}")
