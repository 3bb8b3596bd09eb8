"""The standard atmosphere."""

from typing import Any

import numpy as np


def atmosphere(altitude: Any) -> tuple[Any, Any]:
    """The standard density and speed of sound, up to 20 km."""
    temperature = 288.15 - 0.0065 * np.minimum(altitude, 11_000)
    density = 1.225 * (temperature / 288.15) ** 4.2559 * np.exp(-np.maximum(altitude - 11_000, 0) / 6341.6)
    return density, 20.0468 * np.sqrt(temperature)


def pressure_altitude(hectopascals: np.ndarray) -> np.ndarray:
    low = 44_330.8 * (1 - (np.maximum(hectopascals, 226.32) / 1013.25) ** 0.190263)
    return low + 6341.6 * np.log(226.32 / np.minimum(hectopascals, 226.32))
