"""Flying a pilot in a simulator that is not ours, step by step.

The task still draws the episodes, makes the estimate and the weather, and judges. The simulator has all the
dynamics, and the pilot is on its board.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from alula.assess.boards import Board
from alula.assess.flights import STEPS, Batch, draws, row
from alula.assess.handover import start_of, vehicles_of
from alula.assess.scripts import CUE_SIZE, cued
from alula.assess.simulators.fleet import Fleet, Outside
from alula.core.batch import Packed
from alula.core.spatial import ZERO, Vec
from alula.core.task import World
from alula.physics.flight import Flight
from alula.physics.servos import Joint
from alula.tasks.control.episode import State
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
        fleet = self._fleet(
            vehicles_of(episode.vehicle, episode.ground), start_of(state.flight), float(self._task.vehicle.dt)
        )
        self._board.reset(lanes)
        drawn, now = batch.worlds.episode, jax.jit(Packed.of)(state._replace(memory=None, sent=state.sent[:2]))
        going, used, rows = np.ones(lanes, bool), np.count_nonzero(batch.steps), []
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
            rows.append(np.asarray(track)[:, :used].copy())
            going[:used] &= rows[-1][0] == 0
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
    body, spools, angles, voltage, command = jax.tree.unflatten(layout, jnp.unstack(flown))
    charge = before.charge and before.charge._replace(voltage=voltage)
    flight = Flight(body, spools, tuple(Joint(angle, 0.0) for angle in angles), charge)
    after = state._replace(steps=state.steps + 1, flight=flight, sent=(command, state.sent[0]))
    outcome = task.judge(world, after, task.sense(world, noise)[1])
    return after, row(task, World(world.episode, after), outcome)
