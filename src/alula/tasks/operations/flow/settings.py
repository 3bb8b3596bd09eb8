"""What an analyst may set."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from alula.core.settings import NonNegative, Settings
from alula.core.tables.dates import minutes_of
from alula.tasks.operations.flow.schedules import Schedule

MOST_FLIGHTS, MOST_DAYS, MOST_SECTORS = 20_000, 400, 200  # the first is of one day


def _hours(given: Any) -> Any:
    return given if isinstance(given, int | float) else minutes_of(str(given)) / 60


Hour = Annotated[float, BeforeValidator(_hours), Field(ge=0, le=30)]


class Limit(Settings):
    capacity: int | None = Field(None, ge=1, le=10_000)
    """Flights an hour in good weather; by default 1.15 times those of the busiest hour."""
    reduced: int | None = Field(None, ge=0, le=10_000)
    """Flights an hour that bad weather is forecast to leave; by default those of the busiest hour over `overload`."""
    start: Hour | None = None
    """When bad weather is forecast to begin, as 14:30 or 14.5; by default it is drawn for each day."""
    end: Hour | None = None
    """When it is forecast to end; 25 is 01:00 on the next day."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if (self.start is None) != (self.end is None) or (self.start or 0) > (self.end or 0):
            raise ValueError("give both `start` and `end`, the start first; 25 is 01:00 on the next day")
        if self.capacity and self.reduced and self.reduced > self.capacity:
            raise ValueError("`reduced` may not be more than `capacity`")
        return self


class Sector(Limit):
    name: str
    capacity: int | None = Field(None, ge=4, le=10_000)
    """Flights an hour in good weather. With no slot in some periods, a route's slots might never line up."""


class FlowSettings(Limit):
    """The limit's own keys are the airport's."""

    scenario: Schedule | None = None
    airport: str | None = None
    """Which of a schedule's airports is short of capacity; by default the busiest."""
    limits: tuple[Sector, ...] = ()
    """Of sectors, each by its name."""
    flights: int = Field(775, ge=10, le=MOST_FLIGHTS)
    """In a generated day."""
    carriers: int = Field(6, ge=1, le=50)
    """In a generated day."""
    sectors: int = Field(0, ge=0, le=MOST_SECTORS)
    """In a generated day: each flight crosses one or two of them on its way in."""
    overload: float = Field(1.3, ge=1, le=5)
    """The busiest hour's demand over the reduced capacity."""
    forecast_error: float = Field(60.0, ge=0, le=240)
    """The standard deviation, in minutes, of a change in the weather that is forecast for four hours ahead."""
    error_growth: float = Field(0.5, ge=0.25, le=1)
    """The power of the lead with which that error grows: at 0.5 an hour ahead has half of it, and at 1 a quarter."""
    rate_error: float = Field(0.1, ge=0, le=0.3)
    """The standard deviation of the reduced capacity, as a share of its forecast, until the weather begins."""
    airborne_cost: float = Field(3.0, ge=1, le=100)
    """Of a minute of holding, in minutes of ground delay."""
    equity: NonNegative = 0.0
    """In training, the weight of a cost on delays that fall unevenly on short and long flights."""
    programme_days: int = Field(12, ge=0, le=100_000)
    """On how many of the check's days to run the stochastic programme, which is slow."""
