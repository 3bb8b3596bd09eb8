"""Contact with flat, possibly sloping ground, through four sprung feet."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from alula.core.spatial import Scalar, Vec, at_least, clip, total
from alula.physics.body import Body, Inertia, Wrench

FRICTION = 0.8
# Per step, in the feet's fastest mode. Legs as stiff as the step allows are stable on any airframe.
STIFFNESS, DAMPING = 0.4, 0.8
CRASH_SPEED = 2.0  # m/s into the ground
CRASH_COSINE = 0.5  # of the tilt from the ground's normal


class Gear(NamedTuple):
    span: Scalar
    height: Scalar

    @property
    def feet(self) -> list[Vec]:
        return [Vec(x, y, -self.height) for x in (self.span, -self.span) for y in (self.span, -self.span)]


class Ground(NamedTuple):
    """A plane through the origin."""

    normal: Vec

    def support(self, body: Body, gear: Gear, inertia: Inertia, dt: Scalar) -> tuple[Wrench, Scalar]:
        """The feet's push along the normal, as a wrench and as its size."""
        normal = body.attitude.unrotate(self.normal)
        height, climb = body.position.dot(self.normal), body.velocity.dot(self.normal)
        rocking = normal.cross(body.rates)
        moments = inertia.tensor.diagonal
        mass = jnp.minimum(inertia.mass, jnp.minimum(moments.x, moments.y) / gear.span**2) / 4

        def push(foot: Vec) -> Array:
            depth, sinking = -height - foot.dot(normal), -climb - foot.dot(rocking)
            return jnp.where(depth > 0, at_least(depth * (STIFFNESS / dt) + sinking * DAMPING, 0.0), 0.0) * (
                mass / dt
            )

        pushes = [push(foot) for foot in gear.feet]
        load = total(pushes)
        lever = total(foot * size for foot, size in zip(gear.feet, pushes, strict=True))
        return Wrench(normal * load, lever.cross(normal)), load

    def grip(self, body: Body, gear: Gear, inertia: Inertia, load: Scalar, dt: Scalar) -> Body:
        """Coulomb friction, as an impulse after the step, so that a vehicle at rest does not creep."""
        most = FRICTION * load * dt
        stopped = body.velocity.without(self.normal).limit(most / inertia.mass)
        most_spin = most * gear.span / inertia.tensor.diagonal.z
        spin = clip(body.rates.z, -most_spin, most_spin)
        return Body(
            body.position - stopped * (dt / 2),
            body.velocity - stopped,
            body.attitude.turned(Vec(0.0, 0.0, -spin * dt / 2)),
            body.rates.raised(-spin),
        )

    def struck(self, body: Body, gear: Gear, dt: Scalar) -> Array:
        """Whether the vehicle is meeting the ground too fast, or on its side."""
        normal = body.attitude.unrotate(self.normal)
        lowest = jnp.abs(normal.z) * gear.height + (jnp.abs(normal.x) + jnp.abs(normal.y)) * gear.span
        climb = body.velocity.dot(self.normal)
        touching = body.position.dot(self.normal) + climb * dt < lowest
        return touching & ((climb < -CRASH_SPEED) | (normal.z < CRASH_COSINE))
