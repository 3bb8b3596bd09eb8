"""What is wrong with real images: noise and lost pixels, hashed from one of the step's random numbers."""

from __future__ import annotations

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax
from pydantic import Field

from alula.core import noise
from alula.core.settings import NonNegative, Settings
from alula.core.spatial import Scalar, clip
from alula.sensors.camera import NEAREST, Image, seen


class DepthNoise(Settings):
    """By default a small stereo camera's. A LiDAR's error does not grow."""

    spread: NonNegative = 0.01
    """The standard deviation close by, in m."""
    growth: NonNegative = 0.004
    """What it gains with the square of the depth, in m/m²: 0.08 pixels of disparity, at 420 pixels and 50 mm."""
    dropout: float = Field(0.01, ge=0, le=1)
    """The share of pixels that are lost close by."""
    far_dropout: float = Field(0.1, ge=0, le=1)
    """That share at the end of the range, towards which it moves with the square of the depth."""


class Speckle(NamedTuple):
    spread: Scalar
    growth: Scalar
    dropout: Scalar
    far_dropout: Scalar

    @staticmethod
    def of(settings: DepthNoise) -> Speckle | None:
        values = settings.model_dump()
        return Speckle(**values) if any(values.values()) else None

    def added_to(self, depth: Image, reach: Scalar, draw: Array) -> Image:
        """A lost pixel reads 0, as real sensors have it. One that saw nothing within `reach` gains no noise."""
        chance, square = scatter(draw, depth.shape), depth * depth
        lost = self.dropout + (self.far_dropout - self.dropout) * square / (reach * reach)
        # Given that a pixel is kept, its number is uniform still.
        normal = 2**0.5 * lax.erf_inv(clip(2 * (chance - lost) / (1 - lost) - 1, -0.99999, 0.99999))
        noisy = clip(depth + (self.spread + self.growth * square) * normal, NEAREST, reach)
        return seen(lax.stop_gradient(jnp.where(chance < lost, 0.0, jnp.where(depth < reach, noisy, reach))))


def flipped(mask: Image, share: Scalar, draw: Array) -> Image:
    """With this share of its pixels wrong."""
    return seen(jnp.where(scatter(draw, mask.shape) < share, 1 - mask, mask))


def scatter(draw: Array, shape: tuple[int, ...]) -> Array:
    """Numbers between 0 and 1, from the bits of one random number."""
    bits = lax.bitcast_convert_type(lax.stop_gradient(draw).astype(jnp.float32), jnp.uint32)
    return noise.uniform(jnp.stack([bits, ~bits])[None], *shape)[..., 0]
