"""A vehicle that changes in flight: its mass, a rotor, a servo or its arms."""

from typing import Self

import jax.numpy as jnp
from pydantic import Field, model_validator

from alula.airframes.schema import GRAVITY
from alula.core.chance import Dice
from alula.core.settings import NonNegative
from alula.core.spatial import ZERO, Scalar, Vec, at_most, select, total
from alula.physics.body import Inertia, Symmetric
from alula.physics.flight import Command, Flight
from alula.physics.servos import Joint
from alula.physics.vehicle import Vehicle
from alula.pilots.handling import Handling
from alula.tasks.control.conditions.condition import Condition, Effect, Moment, draw_one

AT_THE_TIPS = 0.6  # assumed: the share of the mass's spread across the frame that is its motors and rotors


class Unloading(Effect):
    load: Scalar  # over the vehicle's mass
    seconds: Scalar

    def vehicle(self, vehicle: Vehicle, now: Moment) -> Vehicle:
        mass = vehicle.inertia.mass * (1 + self.load * (1 - self.progress(now, self.seconds)))
        return vehicle._replace(inertia=vehicle.inertia._replace(mass=mass))

    def hidden(self, now: Moment) -> list[Scalar]:
        return [3 * self.load * (1 - self.progress(now, self.seconds))]


class Cargo(Condition):
    """The vehicle starts with a load at its centre of mass, which drains or drops."""

    load: float = Field(0.3, gt=0, le=10)
    """Over the vehicle's own mass."""
    seconds: NonNegative = 0.0
    """In which it drains; 0 drops it."""

    def objection(self, vehicle: Vehicle, handling: Handling) -> str | None:
        most = handling.spare / GRAVITY
        return f"lifts only {most:.2f} of its own mass besides; lower the `load`" if self.load >= most else None

    def draw(self, vehicle: Vehicle, dice: Dice) -> Unloading:
        return Unloading(self.draw_onset(dice), self.load, self.seconds)


class ThrustLoss(Effect):
    losses: tuple[Scalar, ...]  # the share that each rotor loses

    def vehicle(self, vehicle: Vehicle, now: Moment) -> Vehicle:
        return vehicle.with_thrusts([1 - loss for loss in self.hidden(now)])

    def hidden(self, now: Moment) -> list[Scalar]:
        return [loss * self.progress(now) for loss in self.losses]


class WeakRotor(Condition):
    """One rotor loses thrust and torque at once, as when a blade breaks."""

    left: float = Field(0.7, ge=0, le=1)
    """The share of its thrust that is left; 0 is a dead rotor."""
    number: int = Field(0, ge=0)
    """Which, counting from 1; 0 for any."""

    def objection(self, vehicle: Vehicle, handling: Handling) -> str | None:
        count = len(vehicle.rotors)
        return f"has {count} rotors, and none of number {self.number}" if self.number > count else None

    def draw(self, vehicle: Vehicle, dice: Dice) -> ThrustLoss:
        chosen = draw_one(len(vehicle.rotors), dice, self.number)
        return ThrustLoss(self.draw_onset(dice), tuple(each * (1 - self.left) for each in chosen))


class Jam(Effect):
    chosen: tuple[Scalar, ...]

    def actuators(self, flight: Flight, command: Command, now: Moment) -> tuple[Flight, Command]:
        pairs = [
            select(stuck > 0, (Joint(joint.angle, 0.0), joint.angle), (joint, target))
            for stuck, joint, target in zip(self.hidden(now), flight.joints, command.joints, strict=True)
        ]
        joints, targets = zip(*pairs, strict=True)
        return flight._replace(joints=joints), command._replace(joints=targets)

    def hidden(self, now: Moment) -> list[Scalar]:
        return [each * self.progress(now) for each in self.chosen]


class StuckServo(Condition):
    """One joint stays at the angle that it has."""

    number: int = Field(0, ge=0)
    """Which, counting from 1; 0 for any."""

    def objection(self, vehicle: Vehicle, handling: Handling) -> str | None:
        if not (count := vehicle.joints):
            return "has no servo"
        return f"has {count} servos, and none of number {self.number}" if self.number > count else None

    def draw(self, vehicle: Vehicle, dice: Dice) -> Jam:
        return Jam(self.draw_onset(dice), draw_one(vehicle.joints, dice, self.number))


class Folding(Effect):
    growths: tuple[Scalar, ...]  # of each arm in the end, as a share of its length
    tip: Scalar  # kg that move with each rotor
    seconds: Scalar

    def vehicle(self, vehicle: Vehicle, now: Moment) -> Vehicle:
        (mass, tensor, _), before = vehicle.inertia, [rotor.position for rotor in vehicle.rotors]
        moves = [Vec(at.x, at.y, 0.0) * growth for at, growth in zip(before, self.hidden(now), strict=True)]
        after, centre = list(map(Vec.__add__, before, moves)), total(moves) * (self.tip / mass)
        # The tips leave one place for another, and the parallel-axis theorem moves to the new centre of mass.
        points = [*((at, -self.tip) for at in before), *((at, self.tip) for at in after), (centre, -mass)]
        moments = total(Vec(y * y + z * z, x * x + z * z, x * x + y * y) * kg for (x, y, z), kg in points)
        products = total(Vec(y * z, x * z, x * y) * -kg for (x, y, z), kg in points)
        return vehicle._replace(
            inertia=Inertia.of(mass, Symmetric(tensor.diagonal + moments, (tensor.off or ZERO) + products)),
            rotors=tuple(r._replace(position=at - centre) for r, at in zip(vehicle.rotors, after, strict=True)),
        )

    def hidden(self, now: Moment) -> list[Scalar]:
        return [growth * self.progress(now, self.seconds) for growth in self.growths]


class Morphing(Condition):
    """Each arm slides to a length of its own. The inertia and the centre of mass follow."""

    shortest: float = Field(0.6, ge=0.1, le=1)
    """Over its length in the airframe's file."""
    longest: float = Field(1.0, ge=0.1, le=3)
    """The same."""
    seconds: NonNegative = 2.0
    """That it takes."""

    @model_validator(mode="after")
    def _shortest_first(self) -> Self:
        if self.shortest > self.longest:
            raise ValueError("`shortest` is above `longest`")
        return self

    def draw(self, vehicle: Vehicle, dice: Dice) -> Folding:
        moments, squares = vehicle.inertia.tensor.diagonal, total(r.position * r.position for r in vehicle.rotors)
        half = total(moments) / 2
        most = jnp.minimum((half - moments.x) / (squares.x + 1e-12), (half - moments.y) / (squares.y + 1e-12))
        tip = AT_THE_TIPS * at_most(most, vehicle.inertia.mass / len(vehicle.rotors))
        growths = tuple(dice.uniform(self.shortest, self.longest) - 1 for _ in vehicle.rotors)
        return Folding(self.draw_onset(dice), growths, tip, self.seconds)
