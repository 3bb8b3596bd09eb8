"""What a condition is: settings, from which each episode draws an effect."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, dataclass_transform

import jax
import jax.numpy as jnp
from jax import Array
from pydantic import Field, model_validator

from alula.core.chance import Dice
from alula.core.settings import NonNegative, Settings
from alula.core.spatial import Scalar, Vec, clip
from alula.physics.flight import Command, Flight, Surroundings
from alula.physics.vehicle import Vehicle
from alula.physics.wind import Wind
from alula.pilots.handling import Handling
from alula.sensors.estimate import Estimate

NEVER = 1e6  # s


class Moment(NamedTuple):
    time: Scalar
    flight: Flight
    goal: Vec  # the setpoint's position


@dataclass_transform(frozen_default=True)
class _Pytree:
    def __init_subclass__(cls) -> None:
        jax.tree_util.register_dataclass(dataclass(frozen=True)(cls))


class Effect(_Pytree):
    """A condition as one episode drew it. A subclass is a frozen dataclass, and overrides the hooks that it needs."""

    onset: Scalar  # s

    def progress(self, now: Moment, seconds: Scalar = 0.0) -> Array:
        """0 until the onset, and 1 from `seconds` after it."""
        return clip((now.time - self.onset) / (seconds + 1e-6), 0.0, 1.0)

    def weather(self, wind: Wind | None) -> Wind | None:
        """The episode's wind."""
        return wind

    def surroundings(self, around: Surroundings, now: Moment) -> Surroundings:
        return around

    def vehicle(self, vehicle: Vehicle, now: Moment) -> Vehicle:
        return vehicle

    def actuators(self, flight: Flight, command: Command, now: Moment) -> tuple[Flight, Command]:
        """The actuators' state, and the command that they obey."""
        return flight, command

    def estimate(self, estimate: Estimate, now: Moment) -> Estimate:
        return estimate

    def hidden(self, now: Moment) -> list[Scalar]:
        """What a critic or a teacher is told, each of about unit size and zero before the onset."""
        raise NotImplementedError


class Condition(Settings):
    """In a task its numbers are traced, so changing one compiles nothing."""

    onset: tuple[NonNegative, NonNegative] = (1.0, 3.0)
    """It begins at a random time between these, in seconds."""
    chance: float = Field(1.0, ge=0, le=1)
    """The share of episodes in which it begins at all."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.onset[0] > self.onset[1]:
            raise ValueError("give the earliest onset first")
        return self

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        super().__pydantic_init_subclass__(**options)
        names = list(cls.model_fields)
        jax.tree_util.register_pytree_node(
            cls,
            lambda condition: ([getattr(condition, name) for name in names], None),
            lambda _, values: cls.model_construct(**dict(zip(names, values, strict=True))),
        )

    def objection(self, vehicle: Vehicle, handling: Handling) -> str | None:
        """Why it cannot apply to this vehicle, as in "has no servo"."""
        return None

    @abstractmethod
    def draw(self, vehicle: Vehicle, dice: Dice) -> Effect: ...

    def for_case(self, chance: Scalar, later: Scalar) -> Self:
        return self.model_copy(update={"chance": self.chance * chance, "onset": [at + later for at in self.onset]})

    def draw_onset(self, dice: Dice) -> Array:
        return jnp.where(dice.uniform(0.0, 1.0) < self.chance, dice.uniform(*self.onset), NEVER)


def draw_one(count: int, dice: Dice, number: Scalar = 0) -> tuple[Array, ...]:
    """1 for the one of this number, counting from 1, and 0 for the others. Number 0 is any of them."""
    index = jnp.where(number > 0, number - 1, jnp.floor(dice.uniform(0.0, count)))
    return tuple(jnp.where(index == each, 1.0, 0.0) for each in range(count))
