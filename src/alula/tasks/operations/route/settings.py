"""What an analyst may set."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from alula.core.settings import Settings
from alula.tasks.operations.route.winds import WindGrid

Latitude = Annotated[float, Field(ge=-90, le=90)]
Longitude = Annotated[float, Field(ge=-180, le=360)]
MOST_STORMS = 64


class Cell(Settings):
    """A storm, as it is at departure."""

    latitude: Latitude
    longitude: Longitude
    radius: float = Field(gt=0, le=500)
    """km, with the berth that it must be given."""
    east: float = Field(0.0, ge=-50, le=50)
    """Its velocity, in m/s."""
    north: float = Field(0.0, ge=-50, le=50)


class RouteSettings(Settings):
    scenario: WindGrid | None = None
    origin: tuple[Latitude, Longitude] | None = None
    """Latitude and longitude in degrees. By default Newark, or near the western edge of a grid."""
    destination: tuple[Latitude, Longitude] | None = None
    """By default Denver, or near the eastern edge of a grid."""
    departure: float = Field(0.0, ge=0)
    """Hours after a grid's first time."""
    aircraft: str | None = None
    """One of OpenAP's types, such as B738; by default an A320 that needs no extra."""
    mass: float | None = Field(None, gt=0)
    """At take-off, in kg; by default 88% of the most allowed."""
    mach: float | None = Field(None, ge=0.5, le=0.92)
    """By default the type's own."""
    levels: tuple[Annotated[int, Field(ge=150, le=510)], ...] = Field(
        (310, 330, 350, 370, 390), min_length=1, max_length=16
    )
    """The flight levels that may be flown."""
    cost_index: float = Field(30.0, ge=0, le=1000)
    """The worth of a minute, in kg of fuel."""
    wind_error: float = Field(5.0, ge=0, le=20)
    """The standard deviation of each component of the forecast wind, far ahead, in m/s."""
    storms: int = Field(8, ge=0, le=MOST_STORMS)
    """How many are drawn for each flight, unless `cells` are given."""
    cells: tuple[Cell, ...] = Field((), max_length=MOST_STORMS)
    """Known storms."""
    storm_error: float = Field(10.0, ge=0, le=30)
    """The most by which a storm's forecast velocity is wrong, in m/s; its growth is wrong by up to half of that."""

    @model_validator(mode="after")
    def _both_ends(self) -> Self:
        if (self.origin is None) != (self.destination is None):
            raise ValueError("give both `origin` and `destination`")
        return self
