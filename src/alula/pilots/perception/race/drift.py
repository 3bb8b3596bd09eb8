"""How odometry drifts, and a Kalman filter that finds the drift from the gate corners that a camera sees.

As in Swift (Kaufmann et al., 2023), the filter's state is the drift and not the motion, which the odometry has well.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from pydantic import Field

from alula.core.settings import Settings
from alula.core.spatial import LEVEL, UP, ZERO, Quat, Scalar, Vec
from alula.pilots.matrices import Matrix, invert
from alula.sensors.camera import Camera
from alula.sensors.estimate import Estimate
from alula.sensors.shapes import Gates

CORNERS = 12  # the most that a detector reports
CREEP_TIME = 3.0  # s over which the velocity's error changes
UNLIKELY = 12.0  # a squared Mahalanobis distance that one true corner in 400 exceeds
NEAREST = 1.0  # m of depth, within which a corner's projection is too far from linear


class Detections(NamedTuple):
    """The inner corners of any gates in one picture, in any order, without labels."""

    right: Annotated[Array, "of each corner in the picture: -1 at its left edge, and 1 at its right"]
    down: Annotated[Array, "-1 at its top edge, and 1 at its bottom"]
    found: Annotated[Array, "1 for each corner that is given, else 0; all 0 in a step without a new picture"]
    position: Annotated[Vec, "m: the odometry's, when the picture was taken"]
    attitude: Annotated[Quat, "the odometry's, when the picture was taken"]

    @staticmethod
    def none() -> Detections:
        nothing = jnp.zeros(CORNERS)
        return Detections(nothing, nothing, nothing, ZERO, LEVEL)


class DriftSettings(Settings):
    """Standard deviations of the errors of visual-inertial odometry. The defaults are assumed."""

    offset: float = Field(0.05, ge=0, le=1)
    """Of position at the start, in m."""
    heading: float = Field(0.015, ge=0, le=0.2)
    """At the start, in rad; it wanders by half as much in a second."""
    creep: float = Field(0.15, ge=0, le=5)
    """Of velocity along each axis, in m/s; it changes over 3 s."""
    scale: float = Field(0.02, ge=0, le=0.2)
    """Of distances, as a fraction."""


class Drift(NamedTuple):
    """What takes a state from one frame to another that moves slowly against it. Its angle is small."""

    offset: Vec
    heading: Scalar
    creep: Vec
    scale: Scalar

    @staticmethod
    def of(values: Array | Sequence[Scalar]) -> Drift:
        x, y, z, heading, *creep, scale = values
        return Drift(Vec(x, y, z), heading, Vec(*creep), scale)

    @staticmethod
    def spreads(settings: DriftSettings, dt: float) -> tuple[np.ndarray, np.ndarray]:
        """The standard deviation of each number at the start, and of its random change in a step."""
        first = np.repeat([settings.offset, settings.heading, settings.creep, settings.scale], [3, 1, 3, 1])
        return first, first * np.sqrt(dt * np.repeat([0.25, 0.25, 2 / CREEP_TIME, 0.0], [3, 1, 3, 1]))

    def stacked(self) -> Array:
        return jnp.stack(jax.tree.leaves(self))

    def after(self, velocity: Vec, dt: Scalar) -> Drift:
        """Without its random change. It is linear."""
        return self._replace(offset=self.offset + self._slip(velocity) * dt, creep=self.creep * (1 - dt / CREEP_TIME))

    def pose(self, position: Vec, attitude: Quat) -> tuple[Vec, Quat]:
        return position + self.offset, Quat(1.0, UP * (self.heading / 2)).unit() @ attitude

    def applied(self, estimate: Estimate) -> Estimate:
        position, attitude = self.pose(estimate.position, estimate.attitude)
        velocity = estimate.velocity + self._slip(estimate.velocity)
        return estimate._replace(position=position, velocity=velocity, attitude=attitude)

    def _slip(self, velocity: Vec) -> Vec:
        return self.creep + UP.cross(velocity) * self.heading + velocity * self.scale


class Belief(NamedTuple):
    """About the drift from the odometry's frame to the map's."""

    mean: Array
    covariance: Matrix


class DriftFilter(NamedTuple):
    camera: Camera
    first: np.ndarray  # variances of the drift at the start
    change: np.ndarray  # and of its change in a step
    blur: np.ndarray  # and of a corner's two coordinates
    dt: Scalar

    @staticmethod
    def of(camera: Camera, drift: DriftSettings, pixels: float, dt: float) -> DriftFilter:
        first, change = Drift.spreads(drift, dt)
        blur = 2 * pixels / np.array([camera.width, camera.height])
        return DriftFilter(camera, first**2 + 1e-8, change**2, blur**2, dt)

    def reset(self) -> Belief:
        unit: Any = np.eye(len(self.first), dtype=np.float32)  # NumPy's, so that a pilot can be reset within a trace
        return Belief(0 * unit[0], unit * self.first)

    def update(self, belief: Belief, velocity: Vec, detections: Detections, gates: Sequence[Gates]) -> Belief:
        """A step later, from the odometry's velocity and a picture that may show these gates."""
        belief, velocity, detections, gates = lax.stop_gradient((belief, velocity, detections, gates))

        def moved(rows: Array) -> Array:
            return Drift.of(rows).after(velocity, self.dt).stacked()

        belief = Belief(moved(belief.mean), moved(moved(belief.covariance).T) + jnp.diag(self.change))
        corners = (corner for gate in gates for corner in gate.corners())
        return self._correct(belief, detections, jax.tree.map(lambda *parts: jnp.stack(parts), *corners))

    def _correct(self, belief: Belief, detections: Detections, corners: Vec) -> Belief:
        """By all corners at once, in information form."""

        def project(values: Array) -> tuple[Array, tuple[Array, Array]]:
            pose = Drift.of(values).pose(detections.position, detections.attitude)
            sighting = self.camera.project(*pose, corners)
            places = jnp.stack([sighting.right, sighting.down])
            sound = (sighting.depth > NEAREST) & (sighting.depth < self.camera.range) & (jnp.abs(places) < 1.2).all(0)
            return jnp.where(sound, places, 0.0), (places, sound)

        slopes, (expected, sound) = jax.jacfwd(project, has_aux=True)(belief.mean)  # coordinate, corner, number
        doubts = ((slopes @ belief.covariance)[:, None] * slopes).sum(-1) + jnp.diag(self.blur)[..., None]
        misses = jnp.stack([detections.right, detections.down])[:, None] - expected[..., None]
        matches = _match(misses, doubts, sound[:, None] & (detections.found > 0))

        weighted = (slopes * matches.sum(1)[:, None] / self.blur[:, None, None]).reshape(-1, len(belief.mean))
        covariance = invert(invert(belief.covariance) + weighted.T @ slopes.reshape(weighted.shape))
        pull = (matches * misses).sum(-1).ravel() @ weighted
        return Belief(belief.mean + covariance @ pull, (covariance + covariance.T) / 2)


def _match(misses: Array, doubts: Array, possible: Array) -> Array:
    """1 for each corner and detection that are each other's likeliest, and not unlikely."""
    (right, down), ((wide, skew), (_, tall)) = misses, doubts[..., None]
    distances = (tall * right**2 - 2 * skew * right * down + wide * down**2) / (wide * tall - skew**2)
    distances = jnp.where(possible, distances, 2 * UNLIKELY)
    mutual = (distances == distances.min(0)) & (distances == distances.min(1, keepdims=True))
    matches = jnp.where(mutual & (distances < UNLIKELY), 1.0, 0.0)
    ties = matches.sum(0) * matches.sum(1, keepdims=True)  # as when a corner is reported, or watched for, twice
    return matches / jnp.maximum(ties, 1.0)
