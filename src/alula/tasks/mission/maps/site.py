"""A site: a fence, a home, named places and hazards, in a flat frame with x east and y north."""

from functools import lru_cache
from typing import Annotated, Any

import numpy as np
import shapely
from pydantic import AfterValidator, Field
from shapely import Geometry

from alula.core.settings import NonNegative, Positive, Settings

MOST_PLACES = 1000
MOST_ACROSS = 20_000.0  # m
EQUATOR, ECCENTRICITY = 6_378_137.0, 0.0818191908426  # of WGS 84
HOME = "home"

Point = tuple[float, float]


def _valid(text: str) -> str:
    shape = shapely.from_wkt(text, on_invalid="ignore")
    if shape is None or shape.is_empty:
        raise ValueError("should be a shape in well-known text, such as 'POINT (10 20)'")
    if not shape.is_valid:
        raise ValueError(f"its outline is not sound: {shapely.is_valid_reason(shape).partition('[')[0].lower()}")
    return text


Shape = Annotated[str, AfterValidator(_valid)]


class Place(Settings):
    name: str = Field(min_length=1, max_length=100)
    shape: Shape
    """A point, a line or an area, in well-known text."""
    aliases: tuple[str, ...] = ()
    """Other names that an order may call it by."""
    height: NonNegative = 0.0
    """Of what stands there, in m above home."""
    value: NonNegative = 1.0
    """Of a visit. A survey leaves out a place that has none."""
    no_fly: bool = False


class Hazard(Settings):
    centre: Point
    radius: Positive
    """In m, as the mission begins."""
    spread: NonNegative | None = None
    """The fastest that its radius may grow, in m/s; by default the task's."""


class Site(Settings):
    fence: Shape
    """The area to stay within, in well-known text."""
    home: Point | None = None
    """Where the vehicle takes off and lands."""
    ceiling: Positive = 120.0
    """In m above home."""
    places: tuple[Place, ...] = Field((), max_length=MOST_PLACES)
    hazards: tuple[Hazard, ...] = Field((), max_length=32)
    scale: Positive = 1.0
    """Metres to each unit of the coordinates."""
    origin: tuple[Annotated[float, Field(ge=-85, le=85)], Annotated[float, Field(ge=-180, le=180)]] | None = None
    """The latitude and longitude of the point (0, 0), in degrees."""

    def shape(self, text: str) -> Geometry:
        """In metres."""
        return _scaled(text, self.scale)

    def metres(self, point: Point) -> np.ndarray:
        return np.multiply(point, self.scale)

    def hazards_at(self, times: Any, spread: float) -> np.ndarray:
        """For each time, the east, north and radius of each, at its fastest: by default `spread`."""
        rows = [(*self.metres(each.centre), each.radius) for each in self.hazards]
        growth = [(0, 0, spread if each.spread is None else each.spread) for each in self.hazards]
        return np.reshape(rows, (-1, 3)) + np.multiply.outer(times, np.reshape(growth, (-1, 3)))

    def hazard_shapes(self, time: float, spread: float) -> dict[str, Geometry]:
        discs = enumerate(self.hazards_at(time, spread), 1)
        return {f"hazard {n}, which may be {2 * r:.0f} m wide": shapely.Point(x, y).buffer(r) for n, (x, y, r) in discs}


@lru_cache(4 * MOST_PLACES)
def _scaled(text: str, scale: float) -> Geometry:
    return shapely.transform(shapely.from_wkt(text), lambda points: points * scale)


def as_text(shape: Geometry) -> str:
    return shapely.to_wkt(shape, rounding_precision=3)


def polygons(shape: Geometry) -> list[Any]:
    return [part for part in shapely.get_parts(shape) if part.geom_type == "Polygon" and not part.is_empty]


def to_metres(degrees: np.ndarray, origin: Point) -> np.ndarray:
    """From rows of latitude and longitude to rows of east and north."""
    return _wrapped(degrees - origin)[..., ::-1] * _degree(origin)


def to_degrees(metres: np.ndarray, origin: Point) -> np.ndarray:
    return _wrapped((metres / _degree(origin))[..., ::-1] + origin)


def _wrapped(degrees: np.ndarray) -> np.ndarray:
    return (degrees + 180) % 360 - 180


def _degree(origin: Point) -> np.ndarray:
    """The metres in one, east and north."""
    latitude = np.radians(origin[0])
    squash = 1 - (ECCENTRICITY * np.sin(latitude)) ** 2
    return np.radians(EQUATOR / squash**0.5) * np.array([np.cos(latitude), (1 - ECCENTRICITY**2) / squash])
