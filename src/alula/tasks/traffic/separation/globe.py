"""Between latitude and longitude, on BlueSky's sphere, and a plane that touches it.

The projection is orthographic, so it never makes two aircraft seem further apart than they are.
"""

from typing import Any, NamedTuple

import numpy as np

from alula.core.tables.units import EARTH


class Plane(NamedTuple):
    """Where it touches. Angles on the globe are in degrees, and places on the plane are east + north × 1j, in m."""

    latitude: float
    longitude: float

    @staticmethod
    def amid(latitudes: Any, longitudes: Any) -> "Plane":
        return Plane(*map(float, _angles(_unit(latitudes, longitudes).mean(0))))

    @property
    def axes(self) -> np.ndarray:
        """East, north and up."""
        return np.array([_unit(0, self.longitude + 90), _unit(self.latitude + 90, self.longitude), _unit(*self)])

    def distance(self, latitude: Any, longitude: Any) -> Any:
        return EARTH * np.arccos(np.clip(_unit(latitude, longitude) @ self.axes[2], -1, 1))

    def place(self, latitude: Any, longitude: Any) -> Any:
        return EARTH * _unit(latitude, longitude) @ (self.axes[0] + 1j * self.axes[1])

    def angles(self, place: Any) -> tuple[Any, Any]:
        level = np.asarray(place) / EARTH
        return _angles(np.stack([level.real, level.imag, np.sqrt(1 - abs(level) ** 2)], -1) @ self.axes)

    def heading(self, latitude: Any, longitude: Any, track: Any) -> Any:
        """Of a track that is in degrees from true north."""
        east, north = (_unit(*pair) @ (self.axes[0] + 1j * self.axes[1]) for pair in _sides(latitude, longitude))
        return np.angle(east * np.sin(np.radians(track)) + north * np.cos(np.radians(track)))

    def track(self, latitude: Any, longitude: Any, heading: Any) -> Any:
        east, north = (_unit(*pair) @ (self.axes[0] + 1j * self.axes[1]) for pair in _sides(latitude, longitude))
        away = np.exp(-1j * heading)
        return np.degrees(np.arctan2((north * away).imag, -(east * away).imag)) % 360


def _sides(latitude: Any, longitude: Any) -> list[tuple[Any, Any]]:
    """The points that lie a quarter of the way round to the east and to the north."""
    return [(0 * latitude, longitude + 90), (latitude + 90, longitude)]


def _unit(latitude: Any, longitude: Any) -> np.ndarray:
    up, around = np.radians(latitude), np.radians(longitude)
    return np.stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)], -1)


def _angles(vector: np.ndarray) -> tuple[Any, Any]:
    x, y, z = np.moveaxis(vector, -1, 0)
    return np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))
