"""PSRO's figures: python -m benchmarks.pursuit [--out DIR] [PART...]

Seed 0 is the bundled policy's; nothing was tuned on the others. Runs in DIR are not trained again.
"""

import json
import time
from pathlib import Path

import numpy as np

import alula
from alula.assess.scores import score
from alula.runs.exploiting import best_responses
from alula.runs.resolving import resolve
from alula.runs.scoring import RESPONSES
from benchmarks.parts import run_parts
from examples.games import kuhn_exactly

SEEDS = (0, 2030, 2031)
# Self-play's updates cost less, as there is no pool to ask, so it has more of them.
SELF_PLAY = {"opponents": "self", "rounds": 1, "updates": 7000, "learning_rate": 2e-3}


def trained(out, name, task, seed, settings):
    """The run, and the seconds of CPU that its updates took after the first."""
    folder, times = out / name / str(seed), []

    def progress(stage, done):
        times.extend([time.process_time()] * (stage == "Training"))

    if not (folder / "metrics.json").exists():
        alula.train(task, seed=seed, settings=settings, out=folder, resume=True, trust=True, progress=progress)
    return alula.load(folder, trust=True), times[-1] - times[0] if times else np.nan


def kuhn(out):
    print(f"| Value, against {-1 / 18:.4f} | Exact exploitability | CPU, s |")
    run, seconds = trained(out, "kuhn", Path(__file__).parents[1] / "examples/recipes/kuhn.toml", SEEDS[0], {})
    print("| {:.4f} | {:.4f} |".format(*kuhn_exactly(run.policy.network)), f"{seconds:.0f} |", flush=True)


def psro(out, name="psro", settings=None):
    print("| Seed | CPU, s | Payoff | Against the best evader | Of the best pursuer | Exploitability |")
    for seed in SEEDS:
        run, seconds = trained(out, name, "pursuit", seed, settings)
        scores = json.loads((run.folder / "metrics.json").read_text())
        won = {name: metrics["payoff"] for name, metrics in scores["baselines"].items()}
        least = won.pop(RESPONSES[1])
        figures = scores["policy"]["payoff"], least, max(won.values()), scores["bounds"]["exploitability"]
        print(f"| {seed} | {seconds:.0f} |", *(f"{figure:.3f} |" for figure in figures), flush=True)


def self_play(out):
    psro(out, "self-play", SELF_PLAY)


def navigation(out):
    recipe = resolve("pursuit", seed=SEEDS[0])
    task = recipe.build_task()
    ((name, law),) = task.baselines().items()
    least = score(task, best_responses(recipe, task, law)[1], recipe.check, recipe.seed).metrics["payoff"]
    print(f"Against the best evader, {name} has a payoff of {least:.3f}.")


def main():
    run_parts((kuhn, psro, self_play, navigation), "runs/pursuit")


if __name__ == "__main__":
    main()
