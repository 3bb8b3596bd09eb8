"""Commands on their way to the actuators."""

from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import Array

from alula.core.spatial import Scalar, at_least, clip, total
from alula.physics.flight import Command, WingCommand

Sent = TypeVar("Sent", Command, WingCommand)
Line = tuple[Command, ...]  # the newest first


def taps(latency: Scalar, dt: Scalar, depth: int) -> tuple[Array, ...]:
    """How much of a step each of the last `depth` commands is in force, the newest first."""
    steps = clip(latency / dt, 0.0, depth - 1.0)
    return tuple(at_least(1 - jnp.abs(age - steps), 0.0) for age in range(depth))


def delay(sent: tuple[Sent, ...], command: Sent, taps: tuple[Array, ...]) -> tuple[tuple[Sent, ...], Sent]:
    """The commands sent so far with this one first, and what reaches the actuators during this step."""
    line: tuple[Any, ...] = (command, *sent)
    return line[:-1], jax.tree.map(lambda *values: total(map(jnp.multiply, taps, values)), *line)
