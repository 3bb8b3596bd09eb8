"""What a recipe may set of a survey."""

from typing import Self

from pydantic import Field, model_validator

from alula.tasks.mission.maps.site import Site
from alula.tasks.mission.routes.aircraft import RouteSettings

MOST_SITES = 200
MOST_WIND = 0.8  # of the speed


class SurveySettings(RouteSettings):
    sites: int = Field(20, ge=1, le=MOST_SITES)
    """How many to draw on a map that names no places."""
    hazards: int = Field(3, ge=0, le=16)
    """How many to draw in each episode, beside the scenario's own."""
    seconds: float = Field(2000.0, ge=10, le=40_000)
    """By when the vehicle must be home for good."""
    dwell: float = Field(45.0, ge=1, le=3600)
    """Seconds of hover that a visit takes."""
    swap: float = Field(120.0, ge=0, le=20_000)
    """Seconds on the ground that a recharge, or a change of battery, takes."""
    maps: int = Field(16, ge=1, le=256)
    """How many to generate for scoring, and as many others for training."""
    scenario: Site | None = None
    """The site, in place of generated maps."""

    @model_validator(mode="after")
    def _makes_headway(self) -> Self:
        if self.wind > MOST_WIND * self.speed:
            raise ValueError(f"at a speed of {self.speed:g} m/s the wind may be at most {MOST_WIND * self.speed:.3g}")
        return self
