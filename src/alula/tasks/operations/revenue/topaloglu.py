"""Topaloglu's instances: periods, legs, itineraries, and each period's chances of a request."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from alula.core.blocks import Block
from alula.core.errors import InputError
from alula.tasks.operations.revenue.scenario import MOST_CHANCES, MOST_FARES, MOST_LEGS, MOST_PERIODS, MOST_SEATS

HUB = 0
GAPS = str.maketrans('[]";,', "     ")
COUNT = re.compile(r"\s*\"?\d+[\s;,\"]*")


def is_instance(lines: list[str]) -> bool:
    """It begins with two counts, each alone on its line."""
    return sum(bool(COUNT.fullmatch(line)) for line in lines[:40]) >= 2


class Rows:
    def __init__(self, path: Path, lines: list[str]) -> None:
        first = next(index for index, line in enumerate(lines) if COUNT.fullmatch(line))
        cells = ((number, line.partition("#")[0].translate(GAPS).split()) for number, line in enumerate(lines, 1))
        self.path, self.number = path, 0
        self.rest: Iterator[tuple[int, list[str]]] = (row for row in cells if row[0] > first and row[1])

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.path}: row {self.number}: {cause}")

    def take(self, what: str, size: int | None = None) -> np.ndarray:
        self.number, cells = next(self.rest, (self.number, []))
        if not cells:
            raise self.error(f"the file ends here, and {what} should follow")
        try:
            values = np.array(cells, float)
        except ValueError as error:
            raise self.error(f"should be {what}, but {str(error).rpartition(': ')[2]:.40} is not a number") from None
        if len(values) != (size or len(values)):
            raise self.error(
                f"should be {what}, but has {len(values)} numbers; are the counts right, and the decimals?"
            )
        if not (np.isfinite(values) & (values >= 0)).all():
            raise self.error(f"should be {what}, but has a number that is negative or not finite")
        return values

    def count(self, what: str, most: int) -> int:
        (value,) = self.take(f"the number of {what}", 1)
        if value % 1 or not 1 <= value <= most:
            raise self.error(f"{value:g} {what}; there must be from 1 to {most:,}, the limit")
        return int(value)


def read_instance(path: Path, lines: list[str]) -> dict[str, Any]:
    rows = Rows(path, lines)
    periods = rows.count("periods", MOST_PERIODS)
    legs: dict[tuple[float, float], dict[str, Any]] = {}
    for _ in range(rows.count("legs", MOST_LEGS)):
        start, end, seats = rows.take("a leg's origin, destination and seats", 3)
        if (start, end) in legs or seats % 1 or seats > MOST_SEATS:
            raise rows.error(f"a leg must be given once, with a whole number of seats up to {MOST_SEATS:,}")
        legs[start, end] = {"name": f"{start:g} to {end:g}", "seats": int(seats)}
    places = {leg: place for place, leg in enumerate(legs)}
    fares: dict[tuple[float, ...], dict[str, Any]] = {}
    for _ in range(rows.count("itineraries", min(MOST_FARES, MOST_CHANCES // periods))):
        start, end, kind, price = rows.take("an itinerary's origin, destination, class and fare", 4).tolist()
        used = [(start, end)] if (start, end) in legs else [(start, HUB), (HUB, end)]
        if (start, end, kind) in fares or not legs.keys() >= set(used):
            raise rows.error(f"an itinerary must be given once, and have a leg or two through hub {HUB}")
        names = {"itinerary": f"{start:g} to {end:g}", "name": f"{kind:g}"}
        fares[start, end, kind] = names | {"legs": [places[leg] for leg in used], "price": price}
    demand = _chances(rows, periods, {key: place for place, key in enumerate(fares)})
    if extra := next(rows.rest, None):
        rows.number = extra[0]
        raise rows.error(f"follows the last of the {periods} periods; is their number right?")
    return {"legs": list(legs.values()), "fares": list(fares.values()), "demand": Block.of(demand), "periodic": True}


def _chances(rows: Rows, periods: int, fares: dict[tuple[float, ...], int]) -> np.ndarray:
    demand, first = np.zeros((periods, len(fares)), np.float32), 0.0
    for period in range(periods):
        values = rows.take(f"the chances of period {period}")
        first = first if period else values[0]
        if len(values) % 4 != 1 or values[0] != first + period:
            raise rows.error(f"should be period {first + period:g}, then '[ from to class ] chance' for each itinerary")
        entries = values[1:].reshape(-1, 4)
        places = [fares.get(tuple(key), -1) for key in entries[:, :3].tolist()]
        if sorted(places) != list(range(len(fares))):
            raise rows.error(f"should give a chance for each of the {len(fares)} itineraries above, once")
        if entries[:, 3].sum() > 1.001:
            raise rows.error(f"its chances add up to {entries[:, 3].sum():.4g}, which is more than 1")
        demand[period, places] = entries[:, 3]
    return demand
