"""Contact with flat, possibly sloping ground, through four sprung feet."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from alula.airframes.schema import GRAVITY
from alula.core.spatial import ZERO, Scalar, Vec, at_least, clip, total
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

    def sprung_mass(self, inertia: Inertia) -> Array:
        """The mass that one foot feels, in heave or in rocking, whichever is less."""
        moments = inertia.tensor.diagonal
        return jnp.minimum(inertia.mass, jnp.minimum(moments.x, moments.y) / self.span**2) / 4

    def sink(self, inertia: Inertia, dt: Scalar) -> Array:
        """How far the legs give under the whole weight."""
        return inertia.mass * GRAVITY * dt * dt / (4 * STIFFNESS * self.sprung_mass(inertia))


class Support(NamedTuple):
    """The feet's push along the ground's normal."""

    wrench: Wrench
    load: Scalar
    point: Vec  # the centre of pressure, in the body frame


class Ground(NamedTuple):
    """A plane through the origin."""

    normal: Vec

    def support(self, body: Body, gear: Gear, inertia: Inertia, dt: Scalar) -> Support:
        normal = body.attitude.unrotate(self.normal)
        height, climb = body.position.dot(self.normal), body.velocity.dot(self.normal)
        rocking = normal.cross(body.rates)
        mass = gear.sprung_mass(inertia)

        def push(foot: Vec) -> Array:
            depth, sinking = -height - foot.dot(normal), -climb - foot.dot(rocking)
            return jnp.where(depth > 0, at_least(depth * (STIFFNESS / dt) + sinking * DAMPING, 0.0), 0.0) * (mass / dt)

        pushes = [push(foot) for foot in gear.feet]
        load = total(pushes)
        lever = total(foot * size for foot, size in zip(gear.feet, pushes, strict=True))
        return Support(Wrench(normal * load, lever.cross(normal)), load, lever * (1 / (load + 1e-9)))

    def grip(self, body: Body, gear: Gear, inertia: Inertia, support: Support, dt: Scalar) -> Body:
        """Coulomb friction, as an impulse over the step just taken, so that feet at rest do not creep."""
        most, point, normal = FRICTION * support.load * dt, support.point, body.attitude.unrotate(self.normal)
        slip, impulse = body.attitude.unrotate(body.velocity) + body.rates.cross(point), ZERO

        def answer(impulse: Vec) -> Vec:
            """The change in the point's velocity. The feet resist yaw by themselves."""
            turn = (inertia.inverse @ point.cross(impulse)) * Vec(1.0, 1.0, 0.0)
            return impulse * (1 / inertia.mass) + turn.cross(point)

        for _ in range(2):  # a body rocks more easily one way than the other, which one pass misses
            left = (slip + answer(impulse)).without(normal)
            way = left.unit()
            impulse -= left * (1 / at_least(way.dot(answer(way)), 1 / inertia.mass))
        impulse = impulse.limit(most)
        most_spin = most * gear.span / inertia.tensor.diagonal.z
        velocity = body.attitude.rotate(impulse) * (1 / inertia.mass)
        rates = inertia.inverse @ point.cross(impulse)
        rates = Vec(rates.x, rates.y, -clip(body.rates.z, -most_spin, most_spin))
        return Body(
            body.position + velocity * (dt / 2),
            body.velocity + velocity,
            body.attitude.turned(rates * (dt / 2)),
            body.rates + rates,
        )

    def struck(self, body: Body, gear: Gear, dt: Scalar) -> Array:
        """Whether the vehicle is meeting the ground too fast, or on its side."""
        normal = body.attitude.unrotate(self.normal)
        lowest = jnp.abs(normal.z) * gear.height + (jnp.abs(normal.x) + jnp.abs(normal.y)) * gear.span
        climb = body.velocity.dot(self.normal)
        touching = body.position.dot(self.normal) + climb * dt < lowest
        return touching & ((climb < -CRASH_SPEED) | (normal.z < CRASH_COSINE))
