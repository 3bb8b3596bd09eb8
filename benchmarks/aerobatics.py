"""Each manoeuvre, with the curriculum and without, and a user's key poses: python -m benchmarks.aerobatics"""

import tempfile
import time
from pathlib import Path

import alula

SEED, EPISODES = 1000, 1000
SCENARIO = Path(__file__).parents[1] / "examples" / "split_s.toml"


def train(out, **options):
    began = time.process_time()
    run = alula.train("aerobatics", out=out, **options)
    print(f"{out.name}: {time.process_time() - began:.0f} CPU seconds", flush=True)
    return run


def cell(score):
    return f"{score.metrics['success']:.1%} ({score.metrics['poses']:.0%} of poses, {score.metrics['time']:.1f} s)"


def main():
    alula.configure()
    bundled = alula.load("builtin:aerobatics")
    with tempfile.TemporaryDirectory() as out:
        plain = train(Path(out, "without"), settings={"curriculum": False})
        own = train(Path(out, "split-s"), scenario=SCENARIO, settings={"updates": 600})
        print("| Manoeuvre | Policy | Planned | Without the curriculum |\n|---|---|---|---|")
        for name in bundled.recipe.task.settings.manoeuvres:
            scores, without = (run.evaluate(EPISODES, SEED, {"manoeuvres": name}) for run in (bundled, plain))
            print(f"| {name} | {' | '.join(map(cell, [*scores.checks.values(), without.policy]))} |", flush=True)
        print(f"| split-S | {' | '.join(map(cell, own.evaluate(EPISODES, SEED).checks.values()))} | |")
        print("The bundled policy on the split-S:", cell(bundled.evaluate(EPISODES, SEED, scenario=SCENARIO).policy))


if __name__ == "__main__":
    main()
