"""Vectors and rotations over scalars.

Under `vmap` each component becomes one contiguous array, which XLA vectorizes. That is many times
faster than batches of `(3,)` arrays.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import TypeAlias, TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax

from alula.core.trig import arctan2, sincos

Scalar: TypeAlias = Array | float
T = TypeVar("T")


def clip(value: Scalar, low: Scalar, high: Scalar) -> Array:
    # As selects, which have a much smaller gradient than `jnp.clip`.
    return jnp.where(value < low, low, jnp.where(value > high, high, value))


def at_least(value: Scalar, low: Scalar) -> Array:
    return jnp.where(value < low, low, value)


def at_most(value: Scalar, high: Scalar) -> Array:
    return jnp.where(value > high, high, value)


def finite(values: Scalar) -> Array:
    """With zero for what is not."""
    return jnp.where(jnp.isfinite(values), values, 0.0)


def total(terms: Iterable[T]) -> T:
    """The sum of scalars, vectors or wrenches, without `sum`'s leading zero."""
    return reduce(add, terms)


def polynomial(coefficients: Sequence[Scalar], x: Scalar) -> Scalar:
    """Coefficients are those of ascending powers."""
    return reduce(lambda value, coefficient: value * x + coefficient, reversed(coefficients))


def select(condition: Array | bool, chosen: T, otherwise: T) -> T:
    """`jnp.where` over whole pytrees."""
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), chosen, otherwise)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, slots=True)
class Vec:
    x: Scalar
    y: Scalar
    z: Scalar

    def __iter__(self) -> Iterator[Scalar]:
        return iter((self.x, self.y, self.z))

    def __add__(self, other: Vec) -> Vec:
        return Vec(self.x + other.x, self.y + other.y, self.z + other.z)

    def __sub__(self, other: Vec) -> Vec:
        return Vec(self.x - other.x, self.y - other.y, self.z - other.z)

    def __neg__(self) -> Vec:
        return Vec(-self.x, -self.y, -self.z)

    def __mul__(self, factor: Scalar | Vec) -> Vec:
        """Scaled by one factor, or axis by axis."""
        x, y, z = factor if isinstance(factor, Vec) else (factor, factor, factor)
        return Vec(self.x * x, self.y * y, self.z * z)

    def map(self, function: Callable[..., Scalar], *others: Vec) -> Vec:
        return Vec(*map(function, self, *others))

    def dot(self, other: Vec) -> Scalar:
        return self.x * other.x + self.y * other.y + self.z * other.z

    def cross(self, other: Vec) -> Vec:
        return Vec(
            self.y * other.z - self.z * other.y,
            self.z * other.x - self.x * other.z,
            self.x * other.y - self.y * other.x,
        )

    def norm(self, floor: Scalar = 1e-6) -> Array:
        """The length, rounded off below `floor` so that it has a gradient at zero."""
        return jnp.sqrt(self.dot(self) + floor * floor)

    def unit(self) -> Vec:
        return self * (1 / self.norm())

    def limit(self, length: Scalar) -> Vec:
        """Shortened to `length`, if it is longer."""
        return self * at_most(length / self.norm(), 1.0)

    def limit_level(self, length: Scalar) -> Vec:
        """With x and y together shortened to `length`, and z as it is."""
        factor = at_most(length * lax.rsqrt(self.x * self.x + self.y * self.y + 1e-12), 1.0)
        return Vec(self.x * factor, self.y * factor, self.z)

    def raised(self, height: Scalar) -> Vec:
        return Vec(self.x, self.y, self.z + height)

    def without(self, direction: Vec) -> Vec:
        """The part at right angles to the unit vector `direction`."""
        return self - direction * self.dot(direction)

    def rotated(self, axis: Vec, angle: Scalar) -> Vec:
        """Turned about the unit vector `axis` by the right-hand rule."""
        across, (sine, cosine) = axis.cross(self), sincos(angle)
        return self + across * sine + axis.cross(across) * (1 - cosine)

    def tilt(self) -> tuple[Array, Vec]:
        """The angle from the z axis to this vector, and the level unit axis of that turn."""
        level = jnp.sqrt(self.x * self.x + self.y * self.y + 1e-8)
        return arctan2(level, self.z), Vec(-self.y / level, self.x / level, 0.0)


ZERO, UP = Vec(0.0, 0.0, 0.0), Vec(0.0, 0.0, 1.0)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, slots=True)
class Quat:
    """A unit quaternion. As an attitude it turns body into world."""

    w: Scalar
    v: Vec

    @staticmethod
    def about(axis: Vec, angle: Scalar) -> Quat:
        sine, cosine = sincos(angle / 2)
        return Quat(cosine, axis * sine)

    def __iter__(self) -> Iterator[Scalar]:
        return iter((self.w, *self.v))

    def __matmul__(self, other: Quat) -> Quat:
        return Quat(self.w * other.w - self.v.dot(other.v), other.v * self.w + self.v * other.w + self.v.cross(other.v))

    def inverse(self) -> Quat:
        return Quat(-self.w, self.v)  # the conjugate's negative: the same rotation for one operation

    def unit(self) -> Quat:
        factor = lax.rsqrt(self.w * self.w + self.v.dot(self.v))
        return Quat(self.w * factor, self.v * factor)

    def rotate(self, vector: Vec) -> Vec:
        twice = self.v.cross(vector) * 2
        return vector + twice * self.w + self.v.cross(twice)

    def unrotate(self, vector: Vec) -> Vec:
        return self.inverse().rotate(vector)

    def turned(self, angle: Vec) -> Quat:
        """After a further small turn in its own frame; the error is of fifth order in the angle."""
        tangent = angle * (0.5 + angle.dot(angle) * (1 / 24))
        return Quat(self.w - self.v.dot(tangent), self.v + tangent * self.w + self.v.cross(tangent)).unit()

    def log(self) -> Vec:
        """Axis times angle, the short way round."""
        sine = self.v.norm(1e-4)
        angle = 2 * arctan2(sine, jnp.abs(self.w))
        return self.v * (jnp.where(self.w < 0, -angle, angle) / sine)

    def up(self) -> Vec:
        """The world's z axis, seen from this frame."""
        w, x, y, z = self
        return Vec(2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y))

    def heading_to(self, other: Quat) -> Array:
        """The turn about the world's z axis from this frame's nose to the other's, within ±π."""
        (ax, ay), (bx, by) = self._nose(), other._nose()
        return arctan2(ax * by - ay * bx, ax * bx + ay * by + 1e-6)

    def _nose(self) -> tuple[Scalar, Scalar]:
        w, x, y, z = self
        return 0.5 - y * y - z * z, x * y + w * z


LEVEL = Quat(1.0, ZERO)
