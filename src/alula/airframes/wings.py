"""The airframe file's wing and control surfaces.

Coefficients are per radian and have the textbooks' signs, as AVL and XFLR5 print them: roll lowers the right wing,
pitch raises the nose, and yaw and side force go to the right. Rates are made dimensionless by the span over twice the
airspeed, but the pitch rate by the chord.
"""

from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from alula.core.settings import NonNegative, Positive, Settings


class Lift(Settings):
    zero: float = Field(0.0, ge=-1, le=2)
    """At no angle of attack."""
    alpha: float = Field(ge=1, le=10)
    """Per radian of angle of attack; a slope per degree is 57.3 times too small."""
    q: float = 0.0


class Drag(Settings):
    zero: float = Field(gt=0, le=0.5)
    """At no lift."""
    induced: float = Field(gt=0, le=1)
    """On the square of the lift coefficient: 1 / (π × Oswald factor × aspect ratio)."""
    beta: float = 0.0
    beta_squared: NonNegative = 0.0


class Pitch(Settings):
    zero: float = 0.0
    alpha: float = Field(lt=0)
    """Per radian, about the centre of mass; it is negative in a stable aircraft."""
    q: float = Field(lt=0)
    """The damping, which is negative."""


class Lateral(Settings):
    beta: float = 0.0
    p: float = 0.0
    r: float = 0.0


class Stall(Settings):
    """Past it, the wing is a flat plate."""

    angle: float = Field(0.26, ge=0.1, le=0.8)
    """Of attack, in radians, at which half of the flow has separated."""
    sharpness: float = Field(50.0, ge=15, le=200)
    """Per radian."""
    pitch: float = Field(-0.25, ge=-5, le=0)
    """The pitch coefficient, broadside on."""


class Wing(Settings):
    """The whole aircraft's aerodynamics, with its tail and fuselage."""

    area: Positive
    """In m²."""
    span: float = Field(gt=0, le=100)
    """In m."""
    chord: Positive
    """In m."""
    air_density: float = Field(1.225, ge=0.01, le=1.5)
    """In kg/m³."""
    cruise: Positive | None = None
    """The usual airspeed, in m/s; by default, the middle of those that it can hold."""
    lift: Lift
    """A table with at least `alpha`."""
    drag: Drag
    """A table with at least `zero` and `induced`."""
    pitch: Pitch
    """A table with at least `alpha` and `q`."""
    side: Lateral = Lateral()
    roll: Lateral
    """A table of `beta`, `p` and `r`."""
    yaw: Lateral
    """A table of `beta`, `p` and `r`."""
    stall: Stall = Stall()

    @field_validator("roll")
    @classmethod
    def _damped(cls, roll: Any) -> Any:
        if roll.p >= 0:
            raise ValueError("p, the roll damping, must be negative; about -0.45 is usual")
        return roll

    @model_validator(mode="after")
    def _one_unit(self) -> Self:
        if not 0.4 < self.area / (self.span * self.chord) < 2:
            raise ValueError("area should be near span × chord; give m² and m")
        return self


class Surface(Settings):
    """What a radian of one control surface adds to each coefficient."""

    lift: float = 0.0
    drag: NonNegative = 0.0
    """On the square of the angle."""
    side: float = 0.0
    roll: float = 0.0
    pitch: float = 0.0
    yaw: float = 0.0
