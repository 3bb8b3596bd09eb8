"""PyFly's Skywalker X8, by the rules of fixed-wing-gym's evaluation (Bøhn et al., 2019).

Everything here has PyFly's axes: forward, right and down.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pyfly.dryden import DrydenGustModel
from pyfly.pyfly import PyFly

DT = 0.01  # s
MOST_STEPS, STREAK = 1500, 100
BOUNDS = np.array([np.radians(5), np.radians(5), 2.0])
HELD, RATES = ("roll", "pitch", "Va"), ("omega_p", "omega_q", "omega_r")
INPUTS = ("elevator", "aileron", "throttle")


class Attempt:
    """One case, which ends when all three errors have been within bounds for a streak, or when it is too late."""

    def __init__(self, state: Mapping[str, float], target: Sequence[Any], turbulence: str, seed: int) -> None:
        self.sim = sim = PyFly()
        if turbulence != "none":
            # PyFly 0.1.2 passes these arguments one place along, and so all but switches its turbulence off.
            sim.wind.turbulence, sim.wind.dryden = True, DrydenGustModel(DT, sim.params["b"], intensity=turbulence)
        for name in RATES:
            sim.state[name].constraint_min, sim.state[name].constraint_max = -2 * np.pi, 2 * np.pi
        sim.state["Va"].constraint_max = 70
        sim.energy_states = []  # which are only plotted
        sim.seed(seed)
        sim.reset({**state, "yaw": 0.0, "wind": [0.0] * 3})
        self.target, self.steps, self.broken = np.array(target, float), 0, False
        self.errors = [self._errors()]
        self._streaks, self._settled = np.zeros(4), np.full(4, np.nan)
        self._judge()

    @property
    def going(self) -> bool:
        return bool(np.isnan(self._settled[-1])) and self.steps < MOST_STEPS and not self.broken

    def sensed(self) -> list[float]:
        """Roll, pitch, airspeed and the three rates."""
        return self.sim.get_states_vector([*HELD, *RATES])

    def step(self, throttle: float, left: float, right: float) -> None:
        self.broken = not self.sim.step([(left + right) / 2, (left - right) / 2, throttle])[0]
        self.steps += 1
        if not self.broken:
            self.errors.append(self._errors())
            self._judge()
            self.target[2] = next_airspeed(self.target[1], self.target[2], self.steps)

    def figures(self) -> dict[str, float]:
        """A settling time runs to the end of the first streak. As in the benchmark, only successes have figures."""
        commands = np.array([self.sim.state[name].history["command"] for name in INPUTS])
        names = ("roll settling", "pitch settling", "airspeed settling", "settling")
        figures = dict(zip(names, self._settled * DT, strict=True))
        success = not np.isnan(self._settled[-1])
        figures["variation"] = np.abs(np.diff(commands)).mean() / DT if success else np.nan
        return {"success": float(success)} | {name: value if success else np.nan for name, value in figures.items()}

    def _errors(self) -> np.ndarray:
        roll, pitch, airspeed = np.array(self.sensed()[:3]) - self.target
        return np.array([(roll + np.pi) % (2 * np.pi) - np.pi, pitch, airspeed])

    def _judge(self) -> None:
        inside = np.abs(self.errors[-1]) <= BOUNDS
        self._streaks = (self._streaks + 1) * np.append(inside, inside.all())
        self._settled[np.isnan(self._settled) & (self._streaks >= STREAK)] = self.steps


def next_airspeed(pitch: float, airspeed: float, steps: int) -> float:
    """The benchmark's target drifts toward the speed that its X8 reaches in a dive or a climb."""
    if pitch <= np.radians(-2.5):
        final = 28.434 - 40.0841 * pitch
        pull = 1.0 if airspeed < 0.95 * final else 1 - airspeed / (1.5 * final) if airspeed <= final else 0.0
        return airspeed - (7 * pull * pitch + 0.25) * DT
    final = 26.27 - 41.2529 * pitch
    if pitch >= np.radians(5) and airspeed > final:
        return airspeed + (final - airspeed) / 150 if steps < 750 else final
    return airspeed
