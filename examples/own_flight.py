"""A changed reward and a changed observation, which still export to C.

alula train examples/own_flight.py:Level --interface examples/own_flight.py:SeesSpeed
"""

import jax.numpy as jnp

import alula
from alula.pilots.residual import Residual
from alula.tasks.control.pose import Pose


class Level(Pose):
    """For a camera that would rather not tilt."""

    def rewards(self, body, goal, miss, angle, change):
        tilt = 1 - body.attitude.up().z
        return super().rewards(body, goal, miss, angle, change) | {"tilt": -2 * tilt}


class SeesSpeed(Residual):
    """An interface is given only what the vehicle has on board: its memory, the estimate and the setpoint."""

    def observe(self, memory, estimate, setpoint):
        observation, context = super().observe(memory, estimate, setpoint)
        return jnp.append(observation, estimate.velocity.norm() / 5), context


if __name__ == "__main__":
    alula.configure()
    run = alula.train(Level, "racer", interface=SeesSpeed, settings={"check.margins": False})
    print(run.evaluation.verdict, *run.export("c", run.folder / "c"), sep="\n")
    raise SystemExit(not run.passed)
