"""The paper's recipe on the lemniscate, with and without the setpoint's motion: python -m benchmarks.reach RUN...

The paper's policy is told only the pose. Every other pilot of the study is also told how that moves.
"""

import sys

import numpy as np

import alula
from alula.assess.experiments import fly_experiments
from alula.pilots.direct import Direct
from alula.pilots.pilot import Setpoint


class PoseAlone(Direct):
    def observe(self, memory, estimate, setpoint):
        return super().observe(memory, estimate, Setpoint(setpoint.position, attitude=setpoint.attitude))


def main():
    alula.configure()
    print("| Run | With its motion: m | ° | The pose alone: m | ° |\n|---|---|---|---|---|")
    for name in sys.argv[1:]:
        run, cells = alula.load(name), []
        for pilot in (run.pilot, run.pilot._replace(interface=PoseAlone(**vars(run.interface)))):
            found = fly_experiments(pilot, run.recipe.airframe, seed=run.recipe.seed, only=["lemniscate"])
            errors = found.figures["lemniscate"]
            cells += [f"{errors['position_error']:.3f}", f"{np.degrees(errors['attitude_error']):.2f}"]
        print("", name, *cells, "", sep=" | ", flush=True)


if __name__ == "__main__":
    main()
