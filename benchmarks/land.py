"""The bundled landing policy beside the funnel, on unseen episodes: python -m benchmarks.land [RUN]

With --tune, it searches the funnel's gains for the most successes on the full model, by the cross-entropy method.
"""

import sys
from dataclasses import replace

import jax
import numpy as np

import alula
from alula.core import noise
from alula.core.rollout import reset, rollout
from alula.runs.resolving import resolve

SEED = 2718
CONDITIONS = {
    "The default": {},
    "Platform at 5 m/s": {"speed": 5.0},
    "Hidden for 1 s in 3": {"hidden": 1.0},
    "Wind up to 8 m/s": {"wind": 8.0},
}


def tune(generations=40, candidates=20, episodes=128, kept=5):
    recipe, rng = resolve("land", interface="funnel"), np.random.default_rng(100)
    task = recipe.build_task()
    policy, steps = recipe.build_policy(task), round(recipe.task.settings.seconds * recipe.task.settings.rate)

    @jax.jit
    def success(tuning, keys):
        draws = noise.normal(noise.fold(keys, 0), steps, task.noise_size)
        _, outcomes = rollout(task, replace(policy, tuning=tuning), reset(task, keys), draws, lambda *step: step[-1])
        return outcomes.metrics["success"][outcomes.ended.argmax(0), np.arange(episodes)].mean()

    mean, spread = policy.tuning, np.full(policy.tuning.shape, 0.15)
    for _ in range(generations):
        keys = rng.integers(2**32, size=(episodes, 2), dtype=np.uint32)
        tunings = np.float32(rng.normal(mean, spread, (candidates, len(mean))))
        shares = np.array([success(tuning, keys) for tuning in tunings])
        best = tunings[np.argsort(-shares)[:kept]]
        mean, spread = (mean + best.mean(0)) / 2, 0.8 * spread + 0.2 * best.std(0, ddof=1)
        print(f"{shares.mean():.1%}", end=" ", flush=True)
    print({name: float(f"{gain:.3g}") for name, gain in task.interface.tuned(mean).gains._asdict().items()})


def main(name="builtin:land"):
    run = alula.load(name)
    print("| Conditions | Pilot | Success | Miss, cm | Impact, m/s | Time, s |\n|---|---|---|---|---|---|")
    for label, settings in CONDITIONS.items():
        for pilot, (metrics, *_) in run.evaluate(1000, SEED, settings).checks.items():
            figures = f"{metrics['success']:.1%} | {100 * metrics['miss']:.1f} | {metrics['impact']:.2f}"
            print(f"| {label} | {pilot} | {figures} | {metrics['time']:.1f} |")


if __name__ == "__main__":
    alula.configure()
    tune() if "--tune" in sys.argv else main(*sys.argv[1:])
