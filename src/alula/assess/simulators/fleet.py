"""What a simulator is given, and what it gives back. Every array has a row for each vehicle."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

GRAVITY = 9.81  # m/s²


class Vehicles(NamedTuple):
    """With the meanings and units of the airframe file."""

    mass: np.ndarray
    inertia: np.ndarray  # a matrix
    positions: np.ndarray  # by rotor, as are those down to `radii`
    axes: np.ndarray
    reactions: np.ndarray  # torque on the body along the thrust, over the thrust
    curves: np.ndarray  # thrust, by power of the excess voltage and by power of the spool
    strays: np.ndarray | None  # the spools beyond which thrust leaves its curve, and the N per spool below and above
    lags: np.ndarray  # rising and falling
    radii: np.ndarray  # 0 for no ground effect
    hinges: dict[int, np.ndarray]  # the tilt axis of each rotor that has one
    hover_thrust: np.ndarray  # of one rotor
    latency: np.ndarray
    servo: dict[str, np.ndarray]  # empty if there is none, like the next two
    battery: dict[str, np.ndarray]  # with the capacity in A·s, and the current of one rotor in hover
    aero: dict[str, np.ndarray]
    gear: np.ndarray  # span and height
    ground: np.ndarray  # its normal


class Start(NamedTuple):
    body: np.ndarray  # position, velocity, attitude and rates
    spools: np.ndarray
    joints: np.ndarray
    level: np.ndarray  # of the battery
    voltage: np.ndarray


class Outside(NamedTuple):
    """During one step."""

    wind: np.ndarray
    force: np.ndarray  # in the world frame
    kick: np.ndarray  # rad/s that a blow adds to the rates
    strengths: np.ndarray  # the share of its thrust that each rotor has


class Fleet(ABC):
    """Vehicles that are stepped together."""

    @abstractmethod
    def __init__(self, vehicles: Vehicles, start: Start, dt: float) -> None: ...

    @abstractmethod
    def step(self, commands: np.ndarray, outside: Outside, flying: np.ndarray) -> None:
        """Those numbered in `flying` go one step on. A command is throttles, then the joints' targets."""

    @abstractmethod
    def state(self) -> np.ndarray:
        """The body, the spools, the joints' angles and the voltage."""


class Wire:
    """Commands on their way to the actuators."""

    def __init__(self, start: Start, latency: np.ndarray, dt: float, substeps: int) -> None:
        whole, fraction = np.divmod(latency / dt + 1e-6, 1)
        self._age, self._lanes, self._now = whole.astype(int), np.arange(len(latency)), 0
        self._older = (fraction[:, None] * substeps - np.arange(substeps)).clip(0, 1)[..., None]
        self._ring = np.tile(np.hstack([start.spools, start.joints]), (self._age.max() + 2, 1, 1))

    def carry(self, commands: np.ndarray) -> np.ndarray:
        """What arrives in each substep of this step."""
        self._now += 1
        self._ring[self._now % len(self._ring)] = commands
        newer, older = (self._ring[(self._now - self._age - more) % len(self._ring), self._lanes] for more in (0, 1))
        return newer[:, None] + (older - newer)[:, None] * self._older
