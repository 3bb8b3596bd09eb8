"""How much room a path leaves at a gate. Unlike a collision test, these have a gradient that points to the opening."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from alula.core.spatial import Scalar, Vec, at_least
from alula.sensors.shapes import Gates


def seen_from(gate: Gates, point: Vec) -> Vec:
    """In the gate's own frame, whose x axis runs through it."""
    return gate.attitude.unrotate(point - gate.centre)


def crossing(gate: Gates, start: Vec, end: Vec) -> tuple[Array, Array, Vec]:
    """Whether a straight way crosses the gate's plane forwards; after what share of it; and where in that plane."""
    start, end = seen_from(gate, start), seen_from(gate, end)
    crossed = jnp.logical_and(start.x < 0, end.x >= 0)
    share = jnp.where(crossed, -start.x / at_least(end.x - start.x, 1e-6), 0.0)
    return crossed, share, start + (end - start) * share


def rooms(gate: Gates, place: Vec, velocity: Vec) -> list[Scalar]:
    """From a straight path through a point in the gate's plane to each edge of the opening, and negative beyond it.

    Both vectors are in the gate's frame. It uses only arithmetic, so that it takes CasADi's symbols too.
    """
    return [
        ((size / 2 + side * offset) * velocity.x - gate.thickness / 2 * (slant * slant + 1e-2) ** 0.5)
        / (velocity.x * velocity.x + slant * slant + 1e-2) ** 0.5
        for size, offset, slant in ((gate.width, place.y, velocity.y), (gate.height, place.z, velocity.z))
        for side in (1, -1)
    ]


def frame_distance(gates: Gates, point: Vec) -> Array:
    """To each frame, taken as a round tube that holds it."""
    (x, y, z), half = seen_from(gates, point), gates.border / 2
    outward = at_least(jnp.abs(y) - gates.width / 2, jnp.abs(z) - gates.height / 2) - half
    return jnp.sqrt(outward * outward + x * x + 1e-6) - half


def beside(frame: Gates, point: Vec) -> tuple[Any, Any]:
    """From the middle of the nearest bar: outwards, and through the gate. It is smooth, and takes symbols too."""
    x, y, z = seen_from(frame, point)
    wide, high = ((offset * offset + 1e-3) ** 0.5 - size / 2 for offset, size in ((y, frame.width), (z, frame.height)))
    return (wide + high + ((wide - high) ** 2 + 1e-3) ** 0.5 - frame.border) / 2, x


def frame_gap(frame: Gates, points: Vec) -> np.ndarray:
    """From each point to one frame, on the host."""
    sizes = np.array([[frame.border], [frame.thickness]])
    return np.hypot(*np.maximum(np.abs(beside(frame, points)) - sizes / 2, 0.0))
