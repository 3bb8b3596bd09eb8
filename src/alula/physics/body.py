"""The rigid body."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import jax

from alula.airframes.schema import GRAVITY
from alula.core.spatial import Quat, Scalar, Vec


class Body(NamedTuple):
    position: Vec  # world frame
    velocity: Vec  # world frame
    attitude: Quat
    rates: Vec  # body frame


@jax.tree_util.register_dataclass
@dataclass(frozen=True, slots=True)
class Wrench:
    """Force and torque about the centre of mass, in the body frame."""

    force: Vec
    torque: Vec

    def __add__(self, other: Wrench) -> Wrench:
        return Wrench(self.force + other.force, self.torque + other.torque)


class Symmetric(NamedTuple):
    """A symmetric 3×3 matrix."""

    diagonal: Vec
    off: Vec | None = None  # the yz, xz and xy entries

    def __matmul__(self, v: Vec) -> Vec:
        if self.off is None:
            return self.diagonal * v
        yz, xz, xy = self.off
        return self.diagonal * v + Vec(xy * v.y + xz * v.z, xy * v.x + yz * v.z, xz * v.x + yz * v.y)

    def inverse(self) -> Symmetric:
        if self.off is None:
            return Symmetric(self.diagonal.map(lambda entry: 1 / entry))
        (xx, yy, zz), (yz, xz, xy) = self.diagonal, self.off
        diagonal = Vec(yy * zz - yz * yz, xx * zz - xz * xz, xx * yy - xy * xy)
        off = Vec(xy * xz - xx * yz, xy * yz - yy * xz, xz * yz - zz * xy)
        scale = 1 / (xx * diagonal.x + xy * off.z + xz * off.y)
        return Symmetric(diagonal * scale, off * scale)


class Inertia(NamedTuple):
    mass: Scalar
    tensor: Symmetric
    inverse: Symmetric

    @staticmethod
    def of(mass: Scalar, tensor: Symmetric) -> Inertia:
        return Inertia(mass, tensor, tensor.inverse())

    def angular_acceleration(self, rates: Vec, torque: Vec) -> Vec:
        """Euler's equations."""
        return self.inverse @ (torque - rates.cross(self.tensor @ rates))


def move(body: Body, inertia: Inertia, wrench: Wrench, dt: Scalar, outside: Vec | None = None) -> Body:
    """One midpoint step under gravity, a wrench, and a force from `outside` in the world frame."""
    half = dt / 2
    midway = body.rates + inertia.angular_acceleration(body.rates, wrench.torque) * half
    rates = body.rates + inertia.angular_acceleration(midway, wrench.torque) * dt
    force = body.attitude.rotate(wrench.force + midway.cross(wrench.force) * half)
    if outside is not None:
        force = force + outside
    velocity = (body.velocity + force * (dt / inertia.mass)).raised(-GRAVITY * dt)
    position = body.position + (body.velocity + velocity) * half
    return Body(position, velocity, body.attitude.turned(midway * dt), rates)
