"""The `reach` task: the training of the tilt-rotor study (arXiv 2602.21583)."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from pydantic import Field, model_validator

from alula.airframes.schema import Airframe
from alula.core.batch import stack
from alula.core.settings import NonNegative, Settings
from alula.core.spatial import Scalar, Vec
from alula.core.task import Outcome, View, World, as_arrays
from alula.physics.body import Body
from alula.physics.flight import Command
from alula.physics.variation import Change, Randomization
from alula.pilots.handling import TOP_SPEED
from alula.pilots.loops import approach
from alula.pilots.pilot import Interface, Setpoint
from alula.tasks.control.cases import Case
from alula.tasks.control.episode import State
from alula.tasks.control.pose import Pose, PoseSettings
from alula.tasks.control.rewards import Weights

STRAYED = 5.0  # m: nothing is to be learned from the rest of a fall


class ReachWeights(Weights):
    alive: NonNegative = 10.0
    attitude: NonNegative = 2.5
    velocity: NonNegative = 0.6
    rates: NonNegative = 0.4
    throttle: NonNegative = 1.5
    joints: NonNegative = 1.0
    approach: NonNegative = 5.0
    """1/s: the speed and the rates that are wanted near the setpoint, for each unit of error."""
    turning: NonNegative = 7.0
    precision: NonNegative = 0.1


class MinimalRandomization(Randomization):
    """Of mass, inertia and the joints' zeros alone."""

    balance: float = Field(0.0, ge=0, le=0.2)
    thrust: float = Field(0.0, ge=0, le=0.5)
    torque: float = Field(0.0, ge=0, le=0.5)
    lag: float = Field(0.0, ge=0, le=0.9)
    drag: float = Field(0.0, ge=0, le=1)
    uncertainty: float = Field(0.0, ge=0, le=3)


class ReachSettings(PoseSettings):
    duration: float = Field(3.0, gt=0, le=600)
    """Seconds in the average training episode."""
    randomization: MinimalRandomization = MinimalRandomization()
    reward: ReachWeights = ReachWeights()
    delay: tuple[int, int] = (3, 5)
    """The least and most steps of latency in training, in place of the airframe's."""
    steepest: float = Field(np.pi / 2, ge=0, le=np.pi)
    """The most tilt in a pose that is trained on, in radians."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if not 0 <= self.delay[0] <= self.delay[1] <= 100:
            raise ValueError("delay must be [least, most], within 0 and 100 steps")
        return self


class Reach(Pose):
    """Reach a pose that stands still.

    Goal and end: as in `pose`.
    Observation and action: the interface's. A critic also sees each rotor's thrust and torque.
    Reward: the terms of `ReachWeights`.
    Start: near or far from the pose, in still air, on a vehicle whose mass, inertia and joints' zeros are randomized.
    """

    settings: ClassVar[type[Settings]] = ReachSettings
    usual: ClassVar[dict[str, Any]] = {"interface": "direct", "learner": "ppo", "airframe": "beetle"}

    @classmethod
    def of(cls, airframe: Airframe, interface: Interface, settings: Any, flown: Airframe | None = None) -> Self:
        task, (least, most) = super().of(airframe, interface, settings, flown), settings.delay
        late = Case(
            change=Change(latency=least / settings.rate - airframe.latency), jitter=(most - least) / settings.rate
        )
        near = late._replace(distance=0.3, turn=0.4, pose=settings.steepest / 2, tilt=0.3, speed=0.5, spin=0.5)
        far = near._replace(distance=2.5, turn=np.pi, pose=settings.steepest)
        throw = far._replace(distance=1.0, tilt=1.6, speed=3.0, spin=3.0, idle=1.0)
        cases = [near, near._replace(pose=settings.steepest), far, far._replace(distance=1.0), throw]
        curriculum = as_arrays(jax.tree.map(lambda *rows: np.array(rows), *cases))
        return replace(task, curriculum=curriculum, depths=(most + 1, task.depths[1]))

    def observe(self, world: World, noise: Array) -> View:
        view, vehicle, flight = super().observe(world, noise), world.episode.vehicle, world.state.flight
        excess = flight.charge.voltage - vehicle.battery.reference if vehicle.battery else None
        pairs = list(zip(vehicle.rotors, flight.spools, strict=True))
        thrusts = [rotor.motor.thrust(spool, excess) for rotor, spool in pairs]
        torques = [rotor.reaction * thrust for rotor, thrust in zip(vehicle.rotors, thrusts, strict=True)]
        critic = stack([*jnp.unstack(view.observations["actor"]), *thrusts, *torques])
        return view._replace(observations=view.observations | {"critic": critic})

    def judge(self, world: World, after: State, setpoint: Setpoint) -> Outcome:
        outcome = super().judge(world, after, setpoint)
        strayed = False if self.full else outcome.metrics["position_error"] > STRAYED
        return outcome._replace(failed=outcome.failed | strayed)

    def rewards(self, body: Body, goal: Setpoint, miss: Vec, angle: Vec, change: Command) -> dict[str, Scalar]:
        handling, weights, distance, turn = self.handling, self.weights, miss.norm(0.003), angle.norm(0.01)
        velocity = (miss * approach(distance, weights["approach"], handling.brake * 2)).limit(TOP_SPEED)
        rates = (angle * approach(turn, weights["turning"], handling.yaw_brake)).limit(2.5)
        costs = {
            "position": 0.7 * jnp.log1p(distance / weights["precision"]),
            "velocity": jnp.log1p((velocity - body.velocity).norm(0.05)),
            "attitude": 0.3 * jnp.log1p(turn / weights["precision"]),
            "rates": jnp.log1p((rates - body.rates).norm(0.2)),
        }
        return super().rewards(body, goal, miss, angle, change) | {n: -weights[n] * c for n, c in costs.items()}
