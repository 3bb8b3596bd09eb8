"""Level axes of a pilot's own, in which what it learns holds for every heading."""

from __future__ import annotations

from typing import NamedTuple

from jax import lax

from alula.core.spatial import Scalar, Vec


class Axes(NamedTuple):
    cosine: Scalar
    sine: Scalar

    @staticmethod
    def along(direction: Vec) -> Axes:
        """They spin as the direction passes through zero, so no gradient goes through them."""
        x, y, _ = lax.stop_gradient(Vec(direction.x + 1e-4, direction.y, 0.0)).unit()
        return Axes(x, y)

    def own(self, vector: Vec) -> Vec:
        return Axes(self.cosine, -self.sine).world(vector)

    def world(self, vector: Vec) -> Vec:
        x, y, z = vector
        return Vec(self.cosine * x - self.sine * y, self.sine * x + self.cosine * y, z)
