"""From depths to a level scan: the nearest thing at the vehicle's own height, in each sector of the half ahead."""

from __future__ import annotations

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from alula.core.spatial import Quat, Scalar, Vec
from alula.pilots.perception.navigator import Way
from alula.sensors.camera import Camera
from alula.sensors.lidar import Lidar
from alula.sensors.shapes import FAR

SECTORS = 32
FOCUS = 0.6  # below 1, sectors are narrower ahead than abeam: from 2.1° to 6°
SLAB, FLARE = 0.4, 0.035  # m above and below the vehicle that count as its height, and how that grows with distance


class Points(NamedTuple):
    """Level, from the vehicle. A side runs from -1 on the right, through 0 towards the goal, to 1 on the left."""

    side: Array
    distance: Array  # `FAR` or more where there is none

    @staticmethod
    def at(offsets: Vec, counted: Array) -> Points:
        """`offsets` are in the way's frame."""
        ahead, left, _ = offsets
        side = left / (jnp.abs(left) + FOCUS * jnp.abs(ahead) + 1e-9)
        return Points(side, jnp.where(counted & (ahead > 0), jnp.sqrt(ahead * ahead + left * left), FAR))

    @staticmethod
    def seen(sensor: Camera | Lidar, depth: Array, attitude: Quat, way: Way) -> Points:
        """A ray that met nothing gives a point at the sensor's range, and so shows that its sector is clear."""
        depth = depth.ravel()
        offsets = lax.stop_gradient(way.seen(sensor.rays(attitude)) * depth)
        return Points.at(offsets, (depth > 0) & (jnp.abs(offsets.z) < SLAB + FLARE * depth))

    def within(self, reach: Scalar) -> Points:
        """Without those that only mark the end of a sensor's range."""
        return self._replace(distance=jnp.where(self.distance < 0.9 * reach, self.distance, FAR))

    def nearest(self) -> Points:
        """One for each sector, to a centimetre. Its side rides along in the fraction."""
        sectors, keys = (
            ((self.side + 1) * (SECTORS / 2)).astype(int),
            jnp.ceil(self.distance * 100) + (self.side + 1.5) / 3,
        )
        least = jnp.full(SECTORS, 100 * FAR + 0.5).at[sectors].min(keys, mode="clip", wrap_negative_indices=False)
        return Points(3 * (least - jnp.floor(least)) - 1.5, jnp.floor(least) / 100)

    def offsets(self) -> Vec:
        """In the way's frame."""
        return Vec(1 - jnp.abs(self.side), FOCUS * self.side, 0.0).unit() * self.distance
