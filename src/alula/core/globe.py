"""Latitudes and longitudes, in degrees, as vectors from the middle of a sphere. Their three components come last."""

from typing import Any

import numpy as np


def axes_at(latitude: Any, longitude: Any) -> np.ndarray:
    """Up, east and north."""
    (rise, turn), (level, ahead) = (wave(np.radians([latitude, longitude])) for wave in (np.sin, np.cos))
    rows = (level * ahead, level * turn, rise), (-turn, ahead, 0 * turn), (-rise * ahead, -rise * turn, level)
    return np.moveaxis(np.array(rows), 1, -1)


def angles_of(points: np.ndarray) -> tuple[Any, Any]:
    x, y, z = np.moveaxis(points, -1, 0)
    return np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))
