"""A pinhole camera at the centre of mass, which draws depths or the gates' mask."""

from __future__ import annotations

from typing import NamedTuple, Self

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.ad_checkpoint import checkpoint_name
from jaxtyping import Float
from pydantic import Field

from alula.core.settings import Settings
from alula.core.spatial import UP, Quat, Scalar, Vec, at_least, at_most
from alula.sensors.scene import Scene
from alula.sensors.shapes import Trunks
from alula.sensors.tiles import TILE, cast_in_tiles

Image = Float[Array, "height width"]  # the top row first, and each from the left

NEAREST = 0.01  # m: nothing closer is in view


class CameraSettings(Settings):
    width: int = Field(64, ge=1, le=1024)
    """Pixels, which are square."""
    height: int = Field(48, ge=1, le=1024)
    """Pixels."""
    field_of_view: float = Field(1.5, gt=0, le=2.8)
    """From the left edge to the right, in rad."""
    range: float = Field(20.0, gt=0, le=1000)
    """The greatest depth, in m."""
    pitch: float = Field(0.0, ge=-1.571, le=1.571)
    """Of its axis above the body's x axis, in rad."""


class Sighting(NamedTuple):
    """Where a point appears. `right` and `down` are 0 at the image's centre and ±1 at its edges."""

    right: Array
    down: Array
    depth: Scalar  # m along the camera's axis

    @property
    def in_view(self) -> Array:
        """Whatever may hide it, and however far it is."""
        return (self.depth > NEAREST) & (jnp.abs(self.right) <= 1) & (jnp.abs(self.down) <= 1)


class Camera(eqx.Module):
    mount: Quat  # turns its own forward-left-up frame into the body's
    spread: Scalar  # the tangent of half the field of view
    range: Scalar
    width: int = eqx.field(static=True)
    height: int = eqx.field(static=True)

    @classmethod
    def of(cls, settings: CameraSettings) -> Self:
        mount = Quat(np.cos(settings.pitch / 2), Vec(0.0, -np.sin(settings.pitch / 2), 0.0))
        return cls(mount, np.tan(settings.field_of_view / 2), settings.range, settings.width, settings.height)

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    def ray(self, attitude: Quat, right: Scalar, down: Scalar) -> Vec:
        """In the world frame, through a place in the image, and as long as makes a depth of 1 m."""
        view, tall = attitude @ self.mount, self.spread * self.height / self.width
        ahead, across, upward = map(view.rotate, (Vec(1.0, 0.0, 0.0), Vec(0.0, self.spread, 0.0), UP * tall))
        return ahead - across * right - upward * down

    def rays(self, attitude: Quat) -> Vec:
        """Through the centre of each pixel, row after row."""
        return self.ray(attitude, *map(jnp.asarray, self._pixels()))

    def project(self, position: Vec, attitude: Quat, point: Vec) -> Sighting:
        own = (attitude @ self.mount).unrotate(point - position)
        scale = -1 / (at_least(own.x, NEAREST) * self.spread)
        return Sighting(own.y * scale, own.z * scale * self.width / self.height, own.x)

    def depth(self, scene: Scene, position: Vec, attitude: Quat) -> Image:
        """In m along the camera's axis. Where nothing is nearer, it is the range."""
        limit = self.range
        if scene.trunks and self.height % TILE == self.width % TILE == 0:
            limit = at_most(self._tiled(scene.trunks, position, attitude), limit)
            scene = scene._replace(trunks=None)
        return seen(at_most(scene.cast(position, self.rays(attitude)), limit).reshape(self.shape))

    def _tiled(self, trunks: Trunks, position: Vec, attitude: Quat) -> Array:
        pixels = self._pixels().reshape(2, self.height // TILE, TILE, self.width // TILE, TILE)
        corners = [pixels[:, :, [row]][..., [column]] for row in (0, -1) for column in (0, -1)]
        rays, *edges = (self.ray(attitude, *map(jnp.asarray, places)) for places in (pixels, *corners))
        return cast_in_tiles(trunks, position, rays, edges, self.range).ravel()

    def _pixels(self) -> np.ndarray:
        """`right` and `down` of each one's centre."""
        return ((2 * np.indices(self.shape).reshape(2, -1).T + 1) / self.shape - 1).T[::-1].astype(np.float32)

    def mask(self, scene: Scene, position: Vec, attitude: Quat) -> Image:
        """1 where a gate's frame is seen within range, and otherwise 0."""
        gates = self.depth(Scene(gates=scene.gates), position, attitude)
        return seen(jnp.where(gates < self.depth(scene._replace(gates=None), position, attitude), 1.0, 0.0))


def seen(image: Image) -> Image:
    """Marked for a rollout to keep, so that its gradient need not draw the image again."""
    return checkpoint_name(image, "seen")


def blocks(image: Image, size: int) -> Float[Array, "pixels rows columns"]:
    """Squares of pixels along the first axis, to pool: `blocks(depth, 4).min(0)`."""
    height, width = image.shape
    squares = image.reshape(height // size, size, width // size, size).transpose(1, 3, 0, 2)
    return squares.reshape(size * size, *squares.shape[2:])
