"""What a racing drone senses: odometry that drifts, and a detector of gate corners that is late, noisy and fallible."""

from __future__ import annotations

from math import ceil
from typing import NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from pydantic import Field

from alula.core.chance import Dice
from alula.core.settings import Settings
from alula.core.spatial import Quat, Scalar, Vec
from alula.physics.body import Body
from alula.pilots.perception.race.drift import CORNERS, Detections, Drift, DriftSettings
from alula.sensors.camera import Camera
from alula.sensors.estimate import Estimate
from alula.sensors.shapes import FAR, Gates

EDGE_ON = 0.25  # the cosine of the most slanting view in which a gate is detected
DRIFTS = 8


class DetectorSettings(Settings):
    """The defaults are assumed."""

    rate: float = Field(25.0, gt=0, le=200)
    """Pictures a second, and at most one a step."""
    latency: float = Field(0.04, gt=0, le=0.3)
    """Seconds from a picture to its corners, rounded up to whole steps."""
    pixels: float = Field(2.0, ge=0, le=100)
    """The standard deviation of a corner."""
    missed: float = Field(0.1, ge=0, le=1)
    """The share of the corners in view that are not reported."""
    lost: float = Field(0.1, ge=0, le=1)
    """The share of the pictures that yield nothing."""
    false: float = Field(0.05, ge=0, le=1)
    """The chance that each unused one of the 12 reports is a false corner, anywhere in the picture."""


class Exposure(NamedTuple):
    truth: tuple[Vec, Quat]
    odometry: tuple[Vec, Quat]


class Sensed(NamedTuple):
    drift: Drift  # from the truth to the odometry
    exposures: tuple[Exposure, ...]  # on their way through the detector, the oldest first


class Sight(eqx.Module):
    camera: Camera
    first: np.ndarray  # standard deviations of the drift at the start
    change: np.ndarray  # and of its change in a step
    pictures: Scalar  # in a step
    pixels: Scalar
    missed: Scalar
    lost: Scalar
    false: Scalar
    lag: int = eqx.field(static=True)

    noise_size = DRIFTS + 3 * CORNERS + 1

    @classmethod
    def of(cls, camera: Camera, drift: DriftSettings, detector: DetectorSettings, dt: float) -> Self:
        faults = detector.pixels, detector.missed, detector.lost, detector.false
        return cls(camera, *Drift.spreads(drift, dt), detector.rate * dt, *faults, ceil(detector.latency / dt - 1e-6))

    def start(self, body: Body, dice: Dice) -> Sensed:
        drift = Drift.of([spread * dice.normal() for spread in self.first])
        pose = body.position, body.attitude
        return Sensed(drift, (Exposure(pose, drift.pose(*pose)),) * self.lag)

    def step(self, sensed: Sensed, body: Body, odometry: Estimate, dt: Scalar, noise: Array) -> Sensed:
        """From the state at the start of the step."""
        drift = Drift.of(sensed.drift.after(body.velocity, dt).stacked() + self.change * noise[:DRIFTS])
        exposure = Exposure((body.position, body.attitude), (odometry.position, odometry.attitude))
        return lax.stop_gradient(Sensed(drift, (*sensed.exposures[1:], exposure)))

    def detect(self, sensed: Sensed, frames: Gates, steps: Scalar, noise: Array) -> Detections:
        truth, odometry = lax.stop_gradient(sensed.exposures[0])
        right, down, visible = self._nearest(frames, *truth)
        blur, chances = noise[DRIFTS : DRIFTS + 2 * CORNERS].reshape(2, -1), _uniform(noise[DRIFTS + 2 * CORNERS :])
        true = (visible > 0) & (chances[1:] > self.missed)
        false = ~true & (jnp.where(visible > 0, chances[1:] / self.missed, chances[1:]) < self.false)
        sizes = np.array([[self.camera.width], [self.camera.height]]) / 2
        places = jnp.where(true, jnp.stack([right, down]) + blur * self.pixels / sizes, 2 * _uniform(blur) - 1)
        taken = steps - self.lag
        new = (taken >= 0) & (jnp.floor(taken * self.pictures + 1e-3) > jnp.floor((taken - 1) * self.pictures + 1e-3))
        found = (true | false) & new & (chances[0] > self.lost)
        return Detections(places[0], places[1], jnp.where(found, 1.0, 0.0), *odometry)

    def _nearest(self, frames: Gates, position: Vec, attitude: Quat) -> Array:
        """For each corner of the nearest gates in view: its two coordinates, and 1 if it is itself in view."""
        corners = jax.tree.map(lambda *parts: jnp.stack(parts), *frames.corners())
        sighting, way = self.camera.project(position, attitude, corners), frames.centre - position
        facing = jnp.abs(frames.attitude.unrotate(way).x) > EDGE_ON * way.norm()
        visible = sighting.in_view & (sighting.depth < self.camera.range) & facing
        seen = jnp.stack([sighting.right, sighting.down, visible])
        distances, reports = jnp.where(visible.any(0), way.norm(), FAR), []
        for _ in range(CORNERS // 4):
            chosen = (jnp.arange(len(distances)) == distances.argmin()) & (distances < FAR)
            reports.append(jnp.where(chosen, seen, 0.0).sum(-1))
            distances = jnp.where(chosen, FAR, distances)
        return jnp.concatenate(reports, 1)


def _uniform(normal: Array) -> Array:
    return 0.5 + 0.5 * lax.erf(normal * 0.5**0.5)
