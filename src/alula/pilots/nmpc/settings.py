"""What a user may set of the predictive controller."""

from typing import Annotated

from pydantic import Field

from alula.core.settings import Settings

Factor = Annotated[float, Field(ge=1e-3, le=1e3)]


class NmpcWeights(Settings):
    """Factors on the weights that follow from the airframe. Each multiplies its term before that is squared."""

    position: Factor = 1.0
    """On the level distance from the setpoint."""
    height: Factor = 1.0
    velocity: Factor = 1.0
    attitude: Factor = 1.0
    """On the error of roll and pitch."""
    heading: Factor = 1.0
    rates: Factor = 1.0
    throttle: Factor = 1.0
    """On how fast the rotors change speed."""
    joints: Factor = 1.0
    """On how fast the joints turn."""
    waste: Factor = 1.0
    """On thrusts that cancel each other."""


class NmpcSettings(Settings):
    horizon: float | None = Field(None, ge=0.2, le=10)
    """Seconds that are planned; by default 12 times the airframe's delay."""
    knots: int = Field(8, ge=4, le=100)
    """Steps of the plan, each longer than the last."""
    iterations: int = Field(1, ge=1, le=100)
    """Gauss-Newton steps for each command."""
    observer: float = Field(1.0, ge=0, le=4)
    """Factor on how fast disturbances are estimated; 0 estimates none."""
    weights: NmpcWeights = NmpcWeights()
