"""The `fault` task."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from pydantic import Field, field_validator

from alula.airframes.schema import GRAVITY, Aero, Airframe
from alula.core.batch import tabled
from alula.core.settings import Settings
from alula.core.spatial import Vec
from alula.core.task import Outcome, World
from alula.pilots.pilot import Interface, Setpoint
from alula.pilots.tolerant.remains import must_spin, remains_of
from alula.tasks.control.cases import TRAINING_JITTER, Case
from alula.tasks.control.conditions.frame import WeakRotor
from alula.tasks.control.conditions.table import Conditions
from alula.tasks.control.episode import Episode, State
from alula.tasks.control.pose import Pose, PoseSettings


class FaultSettings(PoseSettings):
    duration: float = Field(5.0, gt=0, le=600)
    """Seconds in the average training episode."""
    conditions: Conditions = Conditions(weak_rotor=WeakRotor(left=0))
    spin: float = Field(20.0, gt=0, le=200)
    """Rad/s at which a quadrotor would spin on two rotors, if its file has no damping of yaw to say so."""

    @field_validator("conditions", mode="before")
    @classmethod
    def _dead_unless_stated(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        if (given := table.get("weak_rotor", True)) is False:
            raise ValueError("the fault task needs weak_rotor; for flights with no failure, set its chance to 0")
        return table | {"weak_rotor": {"left": 0} | given if isinstance(given, dict) else {"left": 0}}


class Fault(Pose):
    """Stay near the setpoint after a rotor fails at a random time, without being told.

    As `Pose`, but from the failure on only the position counts.
    """

    settings: ClassVar[type[Settings]] = FaultSettings
    usual: ClassVar[dict[str, Any]] = {
        "interface": "tolerant",
        "airframe": "hexa",
        "check": {"success": 0.95, "stray": 1.5, "position": 0.5, "attitude": np.pi, "margins": False},
    }

    @classmethod
    def of(cls, airframe: Airframe, interface: Interface, settings: Any, flown: Airframe | None = None) -> Self:
        remains_of(airframe)
        task = super().of(airframe, interface, settings, _damped(flown or airframe, settings.spin))
        return replace(task, curriculum=_training_cases())

    def errors(self, state: State, goal: Setpoint, episode: Episode) -> tuple[Vec, Vec]:
        miss, angle = super().errors(state, goal, episode)
        return miss, angle * _whole(state, episode)

    def judge(self, world: World[Episode, State], after: State, setpoint: Setpoint) -> Outcome:
        outcome = super().judge(world, after, setpoint)
        rates = outcome.rewards["rates"] * _whole(after, world.episode)
        return outcome._replace(rewards=outcome.rewards | {"rates": rates})


def _whole(state: State, episode: Episode) -> jax.Array:
    """1 until the failure, then 0."""
    return jnp.where(state.steps * episode.vehicle.dt > episode.effects["weak_rotor"].onset, 0.0, 1.0)


def _damped(airframe: Airframe, spin: float) -> Airframe:
    """With nothing to damp it, a spin would grow without end."""
    aero = airframe.aero or Aero()
    roll, pitch, yaw = aero.rate_damping or (0.0, 0.0, 0.0)
    if yaw or not must_spin(airframe):
        return airframe
    torque = airframe.mass * GRAVITY * np.mean([abs(rotor.reaction) for rotor in airframe.rotors])
    return airframe.model_copy(update={"aero": aero.model_copy(update={"rate_damping": (roll, pitch, torque / spin)})})


def _training_cases() -> Case:
    calm = Case(force=0.12, wind=5.0, jitter=TRAINING_JITTER, later=-0.7)
    moving = calm._replace(motion=0.7, improvise=1.0)
    sound = calm._replace(chance=0.0, distance=3.0, turn=np.pi, tilt=1.0, speed=2.0, spin=2.0, idle=0.3, pose=0.5)
    return tabled(calm, calm, moving, moving, sound)
