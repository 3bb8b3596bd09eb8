"""Flying a pilot in a simulator that is not ours, step by step.

The task still draws the episodes, makes the estimate and the weather, and judges. The simulator has all the
dynamics, and the pilot is on its board.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from alula.assess.boards import Board
from alula.assess.flights import STEPS, Batch, draws, row
from alula.assess.scripts import CUE_SIZE, cued
from alula.assess.simulators.fleet import Fleet, Outside, Start, Vehicles
from alula.core.batch import Packed
from alula.core.spatial import ZERO, Vec
from alula.core.task import World
from alula.physics.flight import Flight
from alula.physics.servos import Joint
from alula.tasks.control.episode import Episode, State
from alula.tasks.control.pose import Pose


class Lockstep:
    """A `Flier`."""

    def __init__(self, task: Pose, board: Board, fleet: type[Fleet]) -> None:
        self._task, self._board, self._fleet = task, board, fleet
        without_pilot: Any = {"interface": None}
        task = replace(task, **without_pilot)  # so that all pilots share one program
        self._draws = jax.jit(partial(draws, task))
        self._brief, self._debrief = _for_lanes(partial(_brief, task)), _for_lanes(partial(_debrief, task))

    def __call__(self, batch: Batch) -> np.ndarray:
        lanes = len(batch.steps)
        episode, state = batch.worlds.episode.fetch(lanes), batch.worlds.state.fetch(lanes)
        fleet = self._fleet(_vehicles(episode), _start(state.flight), float(self._task.vehicle.dt))
        self._board.reset(lanes)
        drawn, now = batch.worlds.episode, jax.jit(Packed.of)(state._replace(memory=None, sent=state.sent[:2]))
        going, rows = np.ones(lanes, bool), []
        for step in range(batch.steps.max()):
            if step % STEPS == 0:
                numbers = np.asarray(self._draws(batch.keys, np.uint32(step), batch.cues(step)))
            flying = np.flatnonzero(going & (step < batch.steps))
            if not len(flying):
                break
            inputs, *outside = map(np.asarray, self._brief(drawn, now, numbers[step % STEPS]))
            commands = self._board.step_lanes(inputs.T, flying)
            fleet.step(commands, Outside(*(part.T for part in outside)), flying)
            flown = np.concatenate([fleet.state(), commands], axis=1, dtype=np.float32).T
            now, track = self._debrief(drawn, now, numbers[step % STEPS], flown)
            rows.append(np.asarray(track))
            going &= rows[-1][0] == 0
        return np.stack(rows + rows[-1:] * (batch.steps.max() - len(rows)))


def _for_lanes(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function of one world, for packed worlds. A state among its results comes back packed."""

    def for_lanes(episode: Packed, state: Packed, *arrays: Array) -> list[Any]:
        results = jax.vmap(function, -1, -1)(World(episode.unpack(), state.unpack()), *arrays)
        return [Packed.of(result) if isinstance(result, State) else result for result in results]

    return jax.jit(for_lanes)


def _prepared(task: Pose, world: World, numbers: Array) -> tuple[World, Vec, Array]:
    """The world under its script if it has one, the kick, and the noise."""
    world, kick = cued(task, world, numbers[-CUE_SIZE:]) if len(numbers) > task.noise_size else (world, ZERO)
    return world, kick, numbers[: task.noise_size]


def _brief(task: Pose, world: World, numbers: Array) -> list[Array]:
    """The pilot's inputs, then the parts of `Outside`."""
    world, kick, noise = _prepared(task, world, numbers)
    vehicle, _, _, around = world.episode.plant(task.weathered(world, noise), world.state.sent[0])
    pairs = zip(vehicle.rotors, world.episode.vehicle.rotors, strict=True)
    strengths = [now.motor.thrust(1.0) / sound.motor.thrust(1.0) for now, sound in pairs]
    parts = task.sense(world, noise), around.wind or ZERO, around.force, kick, strengths
    return [jnp.stack(jax.tree.leaves(part)) for part in parts]


def _debrief(task: Pose, world: World, numbers: Array, flown: Array) -> tuple[State, Array]:
    """The state after a step that ended as `flown` says, and its row of the track."""
    world, _, noise = _prepared(task, world, numbers)
    state, before = task.weathered(world, noise), world.state.flight
    layout = jax.tree.structure((before.body, before.spools, (0.0,) * len(before.joints), 0.0, state.sent[0]))
    body, spools, angles, voltage, command = layout.unflatten(jnp.unstack(flown))
    charge = before.charge and before.charge._replace(voltage=voltage)
    flight = Flight(body, spools, tuple(Joint(angle, 0.0) for angle in angles), charge)
    after = state._replace(steps=state.steps + 1, flight=flight, sent=(command, state.sent[0]))
    outcome = task.judge(world, after, task.sense(world, noise)[1])
    return after, row(task, World(world.episode, after), outcome)


def _table(values: Any) -> np.ndarray:
    """Nested sequences of arrays over the lanes, as one array with the lanes first."""

    def nested(value: Any) -> Any:
        return list(map(nested, value)) if isinstance(value, Sequence | Vec) else value

    return np.moveaxis(np.array(nested(values), float), -1, 0)


def _named(table: Any) -> dict[str, np.ndarray]:
    return {name: _table(value) for name, value in table._asdict().items() if value is not None} if table else {}


def _vehicles(episode: Episode) -> Vehicles:
    vehicle = episode.vehicle
    (mass, tensor, _), rotors = vehicle.inertia, vehicle.rotors
    (xx, yy, zz), (yz, xz, xy), motors = tensor.diagonal, tensor.off or [0 * mass] * 3, [r.motor for r in rotors]
    powers = max(len(motor.curves) for motor in motors), max(len(motor.curves[0]) for motor in motors)
    curves = np.zeros((len(mass), len(rotors), *powers))  # type: ignore[arg-type]
    for index, motor in enumerate(motors):
        curves[:, index, : len(motor.curves), : len(motor.curves[0])] = _table(motor.curves)
    assert episode.ground is not None
    return Vehicles(
        mass=_table(mass),
        inertia=_table([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]]),
        positions=_table([rotor.position for rotor in rotors]),
        axes=_table([rotor.axis for rotor in rotors]),
        reactions=_table([rotor.reaction for rotor in rotors]),
        curves=curves,
        strays=_table([motor.stray for motor in motors]) if motors[0].stray else None,
        lags=_table([(motor.rise.time, motor.fall.time) for motor in motors]),
        radii=_table([0 * mass if rotor.radius is None else rotor.radius for rotor in rotors]),
        hinges={index: _table(rotor.tilt_axis)[0] for index, rotor in enumerate(rotors) if rotor.tilt_axis},
        hover_thrust=_table(vehicle.hover_thrust),
        latency=_table(vehicle.latency),
        servo=_named(vehicle.servo),
        battery=_named(vehicle.battery),
        aero=_named(vehicle.aero),
        gear=_table(vehicle.gear),
        ground=_table(episode.ground.normal),
    )


def _start(flight: Flight) -> Start:
    body = _table(jax.tree.leaves(flight.body))
    joints = _table([joint.angle for joint in flight.joints]) if flight.joints else body[:, :0]
    level, voltage = _table(flight.charge).T if flight.charge else np.zeros((2, len(body)))
    return Start(body, _table(flight.spools), joints, level, voltage)
