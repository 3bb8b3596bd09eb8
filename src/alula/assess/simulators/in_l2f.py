"""Quadrotors in l2f, the simulator of Learning to Fly, which has their bodies, rotors and lag."""

import json
from math import ceil

import l2f
import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.polynomial import polynomial
from scipy.spatial.transform import Rotation

from alula.assess.simulators import air
from alula.assess.simulators.fleet import GRAVITY, Fleet, Outside, Start, Vehicles, Wire

SHORTEST_LAG = 0.001  # s: its Runge-Kutta step is kept within the rotors' lag
FIELDS = {"position": 3, "linear_velocity": 3, "orientation": 4, "angular_velocity": 3, "rpm": 4}


def quadratic(curve: np.ndarray) -> np.ndarray:
    """The nearest thrust curve that l2f can hold."""
    grid = np.linspace(0, 1, 51)
    return polynomial.polyfit(grid, polynomial.polyval(grid, curve).T, 2)


class L2fFleet(Fleet):
    def __init__(self, vehicles: Vehicles, start: Start, dt: float) -> None:
        count, vehicles = len(vehicles.mass), vehicles._replace(lags=np.maximum(vehicles.lags, SHORTEST_LAG))
        substeps = ceil(dt / vehicles.lags.min() - 1e-3)
        self._mass, self._dt, self._wire = vehicles.mass[:, None], dt, Wire(start, vehicles.latency, dt, substeps)
        self._vehicles, self._inverse = vehicles, np.linalg.inv(vehicles.inertia)
        self._voltage = vehicles.battery.get("reference", np.zeros(count))[:, None]

        self._vector = vector = getattr(l2f, f"vector{count}")
        self._device, self._worlds, self._rng = l2f.Device(), vector.VectorEnvironment(), vector.VectorRng()
        self._parameters, self._now, self._next = vector.VectorParameters(), vector.VectorState(), vector.VectorState()
        vector.initialize_rng(self._device, self._rng, 0)
        vector.initialize_environment(self._device, self._worlds)
        vector.initial_parameters(self._device, self._worlds, self._parameters)
        vector.initial_state(self._device, self._worlds, self._parameters, self._now)
        for lane, pair in enumerate(zip(self._worlds.environments, self._parameters.parameters, strict=True)):
            table = json.loads(l2f.parameters_to_json(self._device, *pair))
            table["dynamics"] |= _dynamics(vehicles, lane)
            table["integration"]["dt"] = dt / substeps
            l2f.parameters_from_json(self._device, pair[0], json.dumps(table), pair[1])

        self._fields = {name: _across(self._now.states, name) for name in FIELDS}
        values = np.hsplit(np.hstack([start.body, start.spools]), np.cumsum(list(FIELDS.values()))[:-1])
        for field, value in zip(self._fields.values(), values, strict=True):
            field[:] = value

    def step(self, commands: np.ndarray, outside: Outside, flying: np.ndarray) -> None:
        # It takes no force from outside, so half of the impulse comes before the step and half after.
        force, torque = self._blown(outside.wind) if self._vehicles.aero else (0.0, np.zeros_like(outside.kick))
        velocity, impulse = self._fields["linear_velocity"], (outside.force + force) * (self._dt / 2 / self._mass)
        self._fields["angular_velocity"] += outside.kick + (self._inverse @ torque[..., None])[..., 0] * self._dt
        velocity += impulse
        for throttles in self._wire.carry(commands).swapaxes(0, 1):
            actions = (2 * throttles - 1).astype(np.float32, order="C")
            self._vector.step(self._device, self._worlds, self._parameters, self._now, actions, self._next, self._rng)
            self._now.assign(self._next)
        velocity += impulse
        # It steps every lane, and one that has crashed would otherwise spin up until it overflows.
        ended = np.setdiff1d(np.arange(len(velocity)), flying, assume_unique=True)
        velocity[ended] = self._fields["angular_velocity"][ended] = 0

    def _blown(self, wind: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The air's force in the world frame, and its torque in the body's."""
        vehicles, (_, velocity, attitude, rates, spools) = self._vehicles, self._fields.values()
        turn = Rotation.from_quat(attitude, scalar_first=True)
        thrusts = polynomial.polyval(spools, np.moveaxis(vehicles.curves[:, :, 0], 2, 0), tensor=False)
        speeds = np.sqrt(np.maximum(thrusts, 0) / vehicles.hover_thrust[:, None])
        force, torque = air.drag(vehicles.aero, turn.apply(velocity - wind, inverse=True), rates, vehicles.axes, speeds)
        return turn.apply(force), torque

    def state(self) -> np.ndarray:
        return np.concatenate([*self._fields.values(), self._voltage], axis=1)


def _dynamics(vehicles: Vehicles, lane: int) -> dict[str, object]:
    axes, reactions, (rising, falling) = vehicles.axes[lane], vehicles.reactions[lane], vehicles.lags[lane].T
    values = {
        "mass": vehicles.mass[lane],
        "gravity": [0.0, 0.0, -GRAVITY],
        "J": vehicles.inertia[lane],
        "J_inv": np.linalg.inv(vehicles.inertia[lane]),
        "rotor_positions": vehicles.positions[lane],
        "rotor_thrust_directions": axes,
        "rotor_torque_directions": axes * np.sign(reactions)[:, None],
        "rotor_torque_constants": np.abs(reactions),
        "rotor_thrust_coefficients": quadratic(vehicles.curves[lane, :, 0].T).T,
        "rotor_time_constants_rising": rising,
        "rotor_time_constants_falling": falling,
    }
    return {name: np.asarray(value).tolist() for name, value in values.items()}


def _across(states: list[l2f.State], name: str) -> np.ndarray:
    """One field of all the states, as a view. They lie in one C++ array, and asking each costs more than a step."""
    first, second = (getattr(state, name) for state in states[:2])
    return as_strided(first, (len(states), first.size), (second.ctypes.data - first.ctypes.data, first.itemsize))
