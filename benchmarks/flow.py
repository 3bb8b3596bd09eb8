"""Ground delays on unseen days: python -m benchmarks.flow [RUN] [--tune | --scaling | --gdp FILE]

--tune searches the stochastic programme's hedge, --scaling times `plan` on larger schedules, and --gdp clones the
programmes in a file of hourly weather.
"""

import argparse
import tempfile
import time
from pathlib import Path

import jax
import numpy as np

import alula
from alula.core.tables.writing import csv_text
from alula.tasks.operations.flow.audit import Audit
from alula.tasks.operations.flow.optima import programmed
from alula.tasks.operations.flow.seasons import season_of, trials
from alula.tasks.operations.flow.settings import FlowSettings

SEED = 2027
CONDITIONS = {
    "One airport": (1024, {"programme_days": 24}),
    "With four sectors": (64, {"sectors": 4, "programme_days": 6}),
}


def compare(run, conditions):
    for label, (days, settings) in conditions.items():
        scores = run.evaluate(days, SEED, settings)
        print(f"\n{label}, {days} days: {scores.bounds}\n")
        print("| Method | Cost | Over hindsight | Holding | Fairness | Longest delay | Our gain | Limits kept |")
        for name, (metrics, _, episodes, _) in scores.checks.items():
            minutes = " | ".join(f"{metrics[key]:,.0f}" for key in ("cost", "regret", "airborne_holding"))
            gain = scores.gains.over[name].text if name != "policy" else ""
            print(
                f"| {name} ({episodes} days) | {minutes} | {metrics['fairness']:.2f} | {metrics['longest_delay']:.0f} "
                f"| {gain} | {metrics['success']:.0%} |",
                flush=True,
            )


def tune(days=10):
    _, climate, _, practice = season_of(FlowSettings())
    episodes = trials(climate, practice, np.random.default_rng(0).integers(2**32, size=(days, 2), dtype=np.uint32))
    for hedge in (0.3, 0.45, 0.65, 1.0):
        flown = [programmed(climate, *episodes.at(day), 3.0, hedge) for day in range(days)]
        audit = Audit.of(episodes, jax.tree.map(lambda *leaves: np.stack(leaves), *flown))
        print(hedge, audit.figures(3.0)["cost"].mean(), flush=True)


def scaling(run, folder):
    rng = np.random.default_rng(SEED)
    for flights in (200, 2000, 20_000):
        dates = np.repeat(np.arange("2024-01-01", "2024-01-11", dtype="datetime64[D]"), flights)
        clocks = 100 * rng.integers(6, 23, len(dates)) + rng.integers(60, size=len(dates))
        rows = zip(dates, clocks, rng.integers(45, 345, len(dates)), strict=True)
        (path := folder / f"{flights}.csv").write_text(csv_text([("date", "arrival", "duration"), *rows]))
        started = time.process_time()
        run.plan(path, folder / f"plan-{flights}.csv")
        print(f"Ten days of {flights:,} flights: {time.process_time() - started:.1f} s of CPU, with compiling")


def clone(file, folder):
    print("| Status known | Method | Brier | Accuracy | Changes caught | The policy's gain |")
    for lead in (1, 3, 12):
        scores = alula.train(
            "gdp", scenario=file, seed=SEED, settings={"lead": lead}, out=folder / str(lead)
        ).evaluation
        for name, (metrics, *_) in scores.checks.items():
            figures = f"{metrics['brier']:.4f} | {metrics['accuracy']:.1%} | {metrics['changes_caught']:.0%}"
            print(
                f"| {lead} h before | {name} | {figures} | {scores.gains.over[name].text if name != 'policy' else ''} |"
            )
    print(scores.note)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("run", nargs="?", default="builtin:flow")
    parser.add_argument("--tune", action="store_true")
    parser.add_argument("--scaling", action="store_true")
    parser.add_argument("--gdp")
    arguments = parser.parse_args()
    alula.configure()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.tune:
            tune()
        elif arguments.gdp:
            clone(arguments.gdp, Path(scratch))
        elif arguments.scaling:
            scaling(alula.load(arguments.run), Path(scratch))
        else:
            compare(alula.load(arguments.run), CONDITIONS)
