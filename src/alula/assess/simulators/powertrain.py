"""From throttles to thrusts: the rotors' lag, their curves, and the battery."""

import numpy as np

from alula.assess.simulators.fleet import Start, Vehicles


class Powertrain:
    def __init__(self, vehicles: Vehicles, start: Start, substep: float) -> None:
        self._vehicles = vehicles
        self._rising, self._falling = np.exp(-substep / 2 / np.maximum(vehicles.lags, 1e-9)).transpose(2, 0, 1)
        self._curves = np.ascontiguousarray(vehicles.curves.transpose(2, 3, 0, 1))
        self._level, self.spools, self.voltage = start.level, start.spools, start.voltage

    def run(self, throttles: np.ndarray) -> np.ndarray:
        """Each rotor's thrust in the middle of each substep."""
        spools = np.empty_like(throttles)
        for index, throttle in enumerate(throttles.clip(0, 1).swapaxes(0, 1)):
            gap = self.spools - throttle
            half = np.where(gap < 0, self._rising, self._falling)
            spools[:, index], self.spools = throttle + gap * half, throttle + gap * half * half
        pack = self._vehicles.battery
        curves = _polynomial(self._curves, (self.voltage - pack["reference"])[:, None]) if pack else self._curves[0]
        thrusts = _polynomial(curves[:, :, None], spools)
        if self._vehicles.strays is not None:
            low, high, below, above = np.moveaxis(self._vehicles.strays[:, None], -1, 0)
            thrusts += (low - spools).clip(0) * below + (spools - high).clip(0) * above
        return thrusts

    def draw(self, speeds: np.ndarray, seconds: float) -> None:
        """Drain the battery, for rotors at these speeds over those of hover."""
        if pack := self._vehicles.battery:
            current = pack["rotor_current"] * (speeds * speeds * speeds).sum(axis=1)
            self._level = np.maximum(self._level - current * seconds / pack["capacity"], 0)
            resting = pack["empty"] + self._level * (pack["full"] - pack["empty"])
            self.voltage = np.maximum(resting - current * pack["resistance"], resting / 2)


def _polynomial(coefficients: np.ndarray, x: np.ndarray) -> np.ndarray:
    return np.polynomial.polynomial.polyval(x, coefficients, tensor=False)
