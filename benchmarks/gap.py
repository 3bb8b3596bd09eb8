"""The gap's teacher and student, beside a student without memory and one from scratch: python -m benchmarks.gap"""

import tempfile
import time
from pathlib import Path

import alula

SEED, EPISODES = 1000, 1000
STEEP = {"least_tilt": 0.8727}  # 50°


def show(name, run, seconds=""):
    usual, steep = (run.evaluate(EPISODES, SEED, settings).checks for settings in ({}, STEEP))
    for label, key in {name: "policy", **({} if seconds else {"planned": "planned"})}.items():
        figures = usual[key].metrics["success"], usual[key].metrics["through"], steep[key].metrics["success"]
        print(f"| {label} | {' | '.join(f'{figure:.1%}' for figure in figures)} | {seconds} |", flush=True)


def main():
    alula.configure()
    student = alula.load("builtin:gap")
    budget = student.recipe.learner.settings
    print("| Pilot | Success | Through | Success at 50° to 60° | CPU seconds |\n|---|---|---|---|---|")
    show("student", student)
    with tempfile.TemporaryDirectory() as out:

        def train(name, algo, **settings):
            began = time.process_time()
            run = alula.train("gap", algo=algo, settings=settings, out=Path(out, name))
            show(name, run, f"{time.process_time() - began:.0f}")
            return run

        teacher = train("teacher", "apg", privileged=True)
        train("without memory", "distill", teacher=teacher.folder, memory=0)
        window = teacher.recipe.learner.settings.worlds * teacher.recipe.learner.settings.horizon
        train("from scratch", "apg", updates=budget.updates * budget.worlds * budget.horizon // window)


if __name__ == "__main__":
    main()
