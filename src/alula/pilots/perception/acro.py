"""The base of interfaces whose network commands thrust and body rates, as a pilot does in acro mode."""

from typing import Any

from jax import Array
from pydantic import Field

from alula.airframes.schema import GRAVITY, Airframe
from alula.airframes.statics import analyse
from alula.core.settings import Settings
from alula.core.spatial import Scalar, Vec, at_least
from alula.pilots.guidance import Guidance, Turning
from alula.pilots.pilot import Brief
from alula.sensors.estimate import Estimate

YAWING = 0.3  # of the fastest roll
HOVER = (0.0,) * 4

Action = tuple[Scalar, ...]


class AcroSettings(Settings):
    fastest: float = Field(12.0, gt=0, le=40)
    """The greatest roll or pitch rate that is ordered, in rad/s."""
    width: int = Field(64, ge=1, le=1024)
    """Units in each hidden layer."""


class Acro(Guidance[Brief, Turning]):
    """An action of zero hovers. Its memory is the last action, which is still on its way to the rotors."""

    fastest: Scalar
    boost: Scalar  # weights of thrust that a full stick adds, beyond two

    @staticmethod
    def sized(airframe: Airframe, settings: AcroSettings) -> tuple[float, float]:
        return settings.fastest, max(analyse(airframe).headroom - 2, 0.0)

    @property
    def action_size(self) -> int:
        return len(HOVER)

    def reset(self) -> Action:
        return HOVER

    def felt(self, last: Action, estimate: Estimate) -> list[Scalar]:
        """What an inertial unit tells, and the last action."""
        return [*estimate.attitude.up(), *estimate.rates * (2 / self.fastest), *last]

    def act(self, context: Any, action: Array) -> tuple[Action, Turning]:
        lift, roll, pitch, yaw = action
        thrust = GRAVITY * (1 + lift + self.boost * at_least(lift, 0.0) ** 2)
        return (lift, roll, pitch, yaw), Turning(thrust, Vec(roll, pitch, YAWING * yaw) * self.fastest)

    def coast(self, memory: Action) -> tuple[Action, Turning]:
        return HOVER, Turning()
