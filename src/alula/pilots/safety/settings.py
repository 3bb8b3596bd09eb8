"""A recipe's `[safety]` table."""

from typing import Self

from pydantic import Field, model_validator

from alula.core.settings import Positive, Settings

Span = tuple[float, float]


class SafetySettings(Settings):
    fence: tuple[Span, Span, Span] | None = None
    """The box to stay in, as [[least, most], …] of x, y and z, in m."""
    obstacles: tuple[tuple[float, float, Positive], ...] = Field((), max_length=32)
    """Upright cylinders of any height to stay out of, as [[x, y, radius], …] in m."""
    margin: Positive = 0.25
    """Metres from the fence and the obstacles that are kept for gusts and for the model's errors."""
    tilt: float | None = Field(None, ge=0.3, le=1.2)
    """The steepest tilt, in radians; by default 0.8, or none for a frame that can turn right over."""
    speed: float | None = Field(None, ge=1)
    """The most level speed, in m/s."""
    climb: float | None = Field(None, ge=1)
    """The most vertical speed, up or down, in m/s."""
    handover: bool = True
    """Whether the classical pilot takes over when half of a margin is gone."""
    dwell: Positive = 0.5
    """Seconds for which the vehicle must be calm and clear of the margins before the policy has it back."""
    home: tuple[float, float, float] | None = None
    """Where simulated episodes have their setpoint, in m; by default the most open place."""

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        for axis, (least, most) in zip("xyz", self.fence or (), strict=False):
            if most - least <= 4 * self.margin:
                raise ValueError(
                    f"the fence's {axis} runs from {least:g} to {most:g} m; give [least, most], "
                    f"more than four margins ({4 * self.margin:g} m) apart"
                )
        return self
