"""A LiDAR at the centre of mass: rings of beams round the body's z axis."""

from typing import Self

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from pydantic import Field

from alula.core.settings import Settings
from alula.core.spatial import Quat, Scalar, Vec, at_most
from alula.sensors.camera import Image, seen
from alula.sensors.scene import Scene


class LidarSettings(Settings):
    beams: int = Field(48, ge=1, le=2048)
    """In each ring."""
    rings: int = Field(4, ge=1, le=128)
    """Evenly spaced in elevation."""
    sweep: float = Field(2 * np.pi, gt=0, le=6.2832)
    """The angle that a ring covers, centred on the nose, in rad."""
    elevation: tuple[float, float] = (-0.12, 0.9)
    """The lower and upper edges of the field, above the body's x-y plane, in rad."""
    range: float = Field(20.0, gt=0, le=1000)
    """In m."""


class Lidar(eqx.Module):
    """Its scan is laid out as an image: the highest ring first, and each from the left."""

    beams: Vec  # unit vectors in the body frame
    range: Scalar
    shape: tuple[int, int] = eqx.field(static=True)

    @classmethod
    def of(cls, settings: LidarSettings) -> Self:
        shape, (low, high) = (settings.rings, settings.beams), sorted(settings.elevation)
        down, right = ((np.indices(shape).reshape(2, -1).T + 0.5) / shape).T
        up, left = high + (low - high) * down, settings.sweep * (0.5 - right)
        beams = np.array([np.cos(up) * np.cos(left), np.cos(up) * np.sin(left), np.sin(up)], np.float32)
        return cls(Vec(*beams), settings.range, shape)

    def rays(self, attitude: Quat) -> Vec:
        """Unit vectors in the world frame, ring after ring."""
        return attitude.rotate(self.beams.map(jnp.asarray))

    def depth(self, scene: Scene, position: Vec, attitude: Quat) -> Image:
        """In m along each beam. Where nothing is nearer, it is the range."""
        return seen(at_most(scene.cast(position, self.rays(attitude)), self.range).reshape(self.shape))
