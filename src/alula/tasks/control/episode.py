"""One episode of a control task: what is drawn at its start, and what each step changes."""

from typing import Any, NamedTuple

from jax import Array

from alula.core.spatial import Scalar, Vec
from alula.physics.flight import Command, Flight, Surroundings
from alula.physics.ground import Ground
from alula.physics.vehicle import Vehicle
from alula.physics.wind import Gusts, Wind
from alula.pilots.geometric import Geometric
from alula.sensors.estimate import Bias, Errors
from alula.tasks.control.conditions.condition import Effect, Moment
from alula.tasks.control.path import Path


class State(NamedTuple):
    steps: Scalar
    flight: Flight
    memory: Any
    sent: tuple[Command, ...]  # the newest first
    gusts: Gusts | None
    bias: Bias


class Episode(NamedTuple):
    vehicle: Vehicle
    taps: tuple[Array, ...]
    path: Path
    force: Vec
    wind: Wind | None
    ground: Ground | None
    glitch: Errors | None
    drift: Scalar
    duration: Scalar
    effects: dict[str, Effect]  # of the conditions that are on, by name
    controller: Geometric | None = None  # sized for the vehicle, where that differs from episode to episode

    def moment(self, state: State) -> Moment:
        time = state.steps * self.vehicle.dt
        return Moment(time, state.flight, self.path.at(time).position)

    def plant(self, state: State, command: Command) -> tuple[Vehicle, Flight, Command, Surroundings]:
        """What the flight model is given for the next step, under the conditions."""
        wind = self.wind.velocity(state.gusts) if self.wind and state.gusts else None
        vehicle, flight, around = self.vehicle, state.flight, Surroundings(wind, self.force, self.ground)
        for effect in self.effects.values():
            now = self.moment(state)
            vehicle, around = effect.vehicle(vehicle, now), effect.surroundings(around, now)
            flight, command = effect.actuators(flight, command, now)
        return vehicle, flight, command, around
