"""Where a moving platform is, from the corners of a marker in a camera's image."""

from __future__ import annotations

from typing import Annotated, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from alula.core.spatial import UP, ZERO, Quat, Scalar, Vec, at_least, select
from alula.sensors.camera import Camera
from alula.sensors.estimate import Estimate
from alula.sensors.shapes import level

UNKNOWN = np.diag([100.0, 9.0, 1.0]).astype(np.float32)  # variances of position, velocity and acceleration
MANOEUVRE_TIME = 3.0  # s for which an acceleration lasts
BEARING_ERROR, FLOOR = 0.008, 0.004  # rad and m: a fix's standard deviation, with the attitude's error in it


class Detection(NamedTuple):
    """What a fiducial detector reports of a level, square marker."""

    right: Annotated[Array, "of each corner in the image, from -1 at the left edge to 1 at the right"]
    down: Annotated[Array, "the same from the top edge to the bottom; the corners may come in any order"]
    side: Annotated[Scalar, "m along an edge of the marker that was found, or 0 if none was"]

    def offset(self, camera: Camera, attitude: Quat) -> Vec:
        """From the vehicle to the marker's centre. The corners' spread gives the scale."""
        rays = camera.ray(attitude, self.right, self.down)
        below = rays * (1 / at_least(-rays.z, 0.05))
        centre = below.map(jnp.mean)
        half_diagonal = level(below - centre).norm(1e-4).mean()
        return centre * (self.side / 2**0.5 / half_diagonal)


class Track(NamedTuple):
    """A Kalman filter of a platform that turns and changes speed on level ground. Its axes share one covariance."""

    position: Vec = ZERO
    velocity: Vec = ZERO
    acceleration: Vec = ZERO
    covariance: Array | np.ndarray = UNKNOWN
    found: Scalar = 0.0  # 1 once it has been seen

    @property
    def doubt(self) -> Array:
        """The position's standard deviation, in m."""
        return jnp.sqrt(self.covariance[0, 0])

    def predicted(self, dt: Scalar, jerk: Scalar) -> Track:
        """`jerk` is the strength of the acceleration's random changes, in m/s² over a second."""
        position, velocity, acceleration, covariance, found = self
        turn, kept = velocity.cross(acceleration).z / (velocity.dot(velocity) + 1.0), 1 - dt / MANOEUVRE_TIME
        change = np.eye(3) + np.eye(3, k=1) * dt + np.eye(3, k=2) * dt * dt / 2 - np.diag([0, 0, 1]) * (1 - kept)
        covariance = (change[:, None, :, None] * change[None, :, None, :] * covariance).sum((2, 3))
        return Track(
            position + velocity * dt + acceleration * (dt * dt / 2),
            velocity + acceleration * dt,
            (acceleration + UP.cross(acceleration) * (turn * dt)) * kept,
            covariance + np.diag([0, 0, 1]) * jerk * jerk * dt,
            found,
        )

    def corrected(self, camera: Camera, estimate: Estimate, detection: Detection) -> Track:
        offset = detection.offset(camera, estimate.attitude)
        surprise, row = estimate.position + offset - self.position, jnp.asarray(self.covariance[0])
        variance = FLOOR**2 + BEARING_ERROR**2 * offset.dot(offset)
        gains = row / (row[0] + variance)
        followed = Track(
            self.position + surprise * gains[0],
            self.velocity + level(surprise) * gains[1],
            self.acceleration + level(surprise) * gains[2],
            self.covariance - gains[:, None] * row,
            1.0,
        )
        first = Track(
            estimate.position + offset, covariance=jnp.minimum(UNKNOWN, jnp.array([variance, 1e3, 1e3])), found=1.0
        )
        waiting = Track(estimate.position)
        return select(
            detection.side > 0, select(self.found > 0, followed, first), select(self.found > 0, self, waiting)
        )
