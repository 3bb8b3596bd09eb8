"""Legs, fares and demand, as a recipe holds them, and a generated hub for when no file is given."""

from itertools import permutations
from typing import Annotated, Self

import numpy as np
from pydantic import Field, NonNegativeInt, model_validator

from alula.core.blocks import Block
from alula.core.settings import NonNegative, Positive, Settings

MOST_LEGS, MOST_FARES, MOST_SEATS, MOST_PERIODS = 200, 3000, 1000, 30_000
MOST_CHANCES = 3_000_000  # stages × fares
MOST_STOPS, MOST_PRICES = 3, 26  # legs in an itinerary; fares in a family
MOST_CANCELLED, MOST_ABSENT = 0.6, 0.5
WINDOWS = 12  # into which demand is spread, if it is given for the whole horizon
CLASSES = {"Y": (4.0, 0.12), "B": (2.4, 0.18), "M": (1.5, 0.28), "Q": (1.0, 0.42)}  # price and share of the demand


class Leg(Settings):
    name: str
    seats: int = Field(ge=0, le=MOST_SEATS)


class Fare(Settings):
    itinerary: str
    name: str
    legs: tuple[NonNegativeInt, ...] = Field(min_length=1, max_length=MOST_STOPS)
    """By their places in the scenario's, from 0."""
    price: Annotated[float, Field(ge=0, le=1e9)]
    refund: float = Field(0.0, ge=0, le=1)
    """The share of the price that is paid back to one who cancels or does not show."""
    family: str = ""
    """Of an itinerary's fares in one family, a customer buys the cheapest that is open."""
    spread: NonNegative | None = None
    """The standard deviation of its whole demand, for EMSR-b's protection levels."""


class Scenario(Settings):
    legs: tuple[Leg, ...] = Field(min_length=1, max_length=MOST_LEGS)
    fares: tuple[Fare, ...] = Field(min_length=1, max_length=MOST_FARES)
    demand: Block
    """The requests that are expected in each window of time, for each fare."""
    periodic: bool = False
    """Each window is one period, with one request at most."""
    days: tuple[NonNegative, ...] = ()
    """Before departure, at which each window begins."""
    cancellation: float = Field(0.0, ge=0, le=MOST_CANCELLED)
    no_show: float = Field(0.0, ge=0, le=MOST_ABSENT)

    @model_validator(mode="after")
    def _agrees(self) -> Self:
        demand = self.demand.array
        if demand.shape[1:] != (len(self.fares),) or len(self.days) not in (0, len(demand)):
            raise ValueError("demand needs a row for each window, and a column for each fare")
        if not (np.isfinite(demand).all() and (demand >= 0).all() and demand.any()):
            raise ValueError("demand must be positive somewhere, and nowhere negative")
        if self.periodic and demand.sum(1).max() > 1.001:
            raise ValueError("a period's chances of a request add up to more than 1")
        if (len(demand) if self.periodic else demand.sum()) > MOST_PERIODS:
            raise ValueError(f"has more than {MOST_PERIODS:,} periods or requests, the limit; split the network")
        if any(max(fare.legs) >= len(self.legs) or len(set(fare.legs)) < len(fare.legs) for fare in self.fares):
            raise ValueError("a fare must use legs of the scenario, and each only once")
        if max(map(len, self.families)) > MOST_PRICES:
            raise ValueError(f"a family has more than {MOST_PRICES} fares, the limit")
        return self

    @property
    def families(self) -> list[list[int]]:
        """The places of each one's fares, the dearest first. A fare of no family is alone."""
        found: dict[object, list[int]] = {}
        for place, fare in sorted(enumerate(self.fares), key=lambda pair: -pair[1].price):
            found.setdefault((fare.legs, fare.family) if fare.family else place, []).append(place)
        return list(found.values())


class RevenueSettings(Settings):
    scenario: Scenario | None = None
    spokes: int = Field(4, ge=0, le=20)
    """Of the generated hub, each with a leg in and a leg out; 0 for a single leg."""
    seats: int = Field(50, ge=1, le=MOST_SEATS)
    """On its mean leg."""
    load: float = Field(1.4, ge=0.1, le=5)
    """Its demand over its seats."""
    sell_up: bool = True
    """Its three cheaper fares are one family, so that there is a price to choose."""
    cancellation: float | None = Field(None, ge=0, le=MOST_CANCELLED)
    """The chance that the first booking is cancelled before departure, in place of the scenario's."""
    no_show: float | None = Field(None, ge=0, le=MOST_ABSENT)
    """The chance that a passenger does not come, in place of the scenario's."""
    overbooking: bool = True
    """More seats may be sold than there are, if some will cancel or not come."""
    bump: Positive | None = None
    """The cost of a denied boarding; by default, one and a half times the dearest fare that uses the leg."""

    def chosen(self) -> Scenario:
        return self.scenario or Scenario.parse(_generated(self), "the generated hub")


def spread_over_time(fares: list[Fare], totals: np.ndarray) -> np.ndarray:
    """A row for each of `WINDOWS`. An itinerary's cheapest fare is mostly asked for early, and its dearest late."""
    prices: dict[str, set[float]] = {}
    for fare in fares:
        prices.setdefault(fare.itinerary, set()).add(fare.price)
    ladders = [sorted(prices[fare.itinerary]) for fare in fares]
    ranks = np.array(
        [(ladder.index(fare.price) + 0.5) / len(ladder) for fare, ladder in zip(fares, ladders, strict=True)]
    )
    time = (np.arange(WINDOWS)[:, None] + 0.5) / WINDOWS
    weights = np.exp(6 * (ranks - 0.5) * time)
    return (totals * weights / weights.sum(0)).astype(np.float32)


def _generated(settings: RevenueSettings) -> dict[str, object]:
    rng, count = np.random.default_rng(settings.spokes), max(settings.spokes, 1)
    names, places = [chr(ord("A") + spoke) for spoke in range(count)], rng.uniform(-100, 100, (count, 2))
    legs = [f"{name}-HUB" for name in names] + [f"HUB-{name}" for name in names if settings.spokes]
    trips: dict[tuple[int, ...], float] = {(leg,): float(np.hypot(*places[leg % count])) for leg in range(len(legs))}
    trips |= {(a, count + b): float(np.hypot(*places[a] - places[b])) for a, b in permutations(range(count), 2)}
    fares, totals, usage = [], [], np.zeros(len(legs))
    for used, distance in trips.items():
        size = rng.uniform(0.4, 1.6) / (1 if len(used) == 1 else count - 1)
        usage[list(used)] += size
        itinerary = "-".join([legs[used[0]].split("-")[0], *(legs[leg].split("-")[1] for leg in used)])
        for name, (factor, share) in CLASSES.items():
            terms = {"refund": float(name == "Y"), "family": "saver" * (settings.sell_up and name != "Y")}
            price = round(factor * (40 + distance))
            fares.append(
                Fare.model_validate({"itinerary": itinerary, "name": name, "legs": used, "price": price} | terms)
            )
            totals.append(size * share)
    scale = settings.seats / usage.mean()
    seats = np.clip(np.round(scale * usage * rng.uniform(0.85, 1.15, len(legs)) ** (len(legs) > 1)), 1, MOST_SEATS)
    return {
        "legs": [Leg(name=name, seats=int(each)) for name, each in zip(legs, seats, strict=True)],
        "fares": fares,
        "demand": Block.of(spread_over_time(fares, settings.load * scale * np.array(totals))),
        "cancellation": 0.1,
        "no_show": 0.05,
    }
