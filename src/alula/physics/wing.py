"""A wing with its control surfaces: stability derivatives, which blend into a flat plate at the stall."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp

from alula.airframes.schema import Airframe
from alula.core.spatial import Scalar, Vec, total
from alula.core.trig import arctan2
from alula.physics.body import Wrench
from alula.physics.servos import Servo


class Coefficients(NamedTuple):
    """With the signs of the airframe file."""

    lift: Scalar
    drag: Scalar
    side: Scalar
    roll: Scalar
    pitch: Scalar
    yaw: Scalar


class Wing(NamedTuple):
    """Each tuple has the keys of its table in the airframe file, in order."""

    size: Scalar  # half the air's density, times the area
    span: Scalar
    chord: Scalar
    lift: tuple[Scalar, ...]
    drag: tuple[Scalar, ...]
    side: tuple[Scalar, ...]
    roll: tuple[Scalar, ...]
    pitch: tuple[Scalar, ...]
    yaw: tuple[Scalar, ...]
    stall: tuple[Scalar, ...]
    surfaces: tuple[Coefficients, ...]
    servo: Servo

    @staticmethod
    def of(airframe: Airframe, servo: Servo) -> Wing:
        wing = airframe.wing
        assert wing is not None
        tables = {name: tuple(dict(getattr(wing, name)).values()) for name in (*Coefficients._fields, "stall")}
        surfaces = tuple(Coefficients(**dict(surface)) for surface in airframe.surface or ())
        return Wing(wing.air_density * wing.area / 2, wing.span, wing.chord, **tables, surfaces=surfaces, servo=servo)

    def wrench(self, airspeed: Vec, rates: Vec, angles: Sequence[Scalar]) -> Wrench:
        """`airspeed` and `rates` are the body's, relative to the air."""
        speed, chordwise = airspeed.norm(0.02), jnp.sqrt(airspeed.x**2 + airspeed.z**2 + 4e-4)
        sine, cosine, slip = -airspeed.z / chordwise, airspeed.x / chordwise, -airspeed.y / speed
        p, q, r = rates * Vec(self.span, -self.chord, -self.span) * (0.5 / speed)
        lift, drag, pitch = self._static(arctan2(sine, cosine + 1e-6), sine, cosine)

        # In a hover the air may come from anywhere. Both factors are 1 to the fourth order in forward flight.
        edgewise, ahead = 1 - slip**4, airspeed.x / speed
        grip = ahead * (3 - ahead * ahead) / 2
        steered = self._steered(angles)
        lift = lift * edgewise + self.lift[2] * q + steered.lift * grip
        pitch = pitch * edgewise + self.pitch[2] * q + steered.pitch * grip
        drag = (drag + slip * (self.drag[2] + self.drag[3] * slip)) * edgewise + steered.drag * jnp.abs(grip)
        side, roll, yaw = (
            Vec(*derivatives).dot(Vec(slip, p, r)) + control * grip
            for derivatives, control in ((self.side, steered.side), (self.roll, steered.roll), (self.yaw, steered.yaw))
        )
        pressure = self.size * speed * speed
        force = Vec(lift * sine - drag * cosine, -side, lift * cosine + drag * sine)
        return Wrench(force * pressure, Vec(roll * self.span, -pitch * self.chord, -yaw * self.span) * pressure)

    def _static(self, alpha: Scalar, sine: Scalar, cosine: Scalar) -> tuple[Scalar, Scalar, Scalar]:
        """Lift, drag and pitch at an angle of attack, as in Beard and McLain's Small Unmanned Aircraft."""
        angle, sharpness, broadside = self.stall
        attached = jax.nn.sigmoid(sharpness * (angle - jnp.abs(alpha)))
        linear, plate = self.lift[0] + self.lift[1] * alpha, (1 - attached) * sine * jnp.abs(sine)
        return (
            attached * linear + 2 * plate * cosine,
            self.drag[0] + attached * self.drag[1] * linear * linear + 2 * plate * sine,
            attached * (self.pitch[0] + self.pitch[1] * alpha) + broadside * plate,
        )

    def _steered(self, angles: Sequence[Scalar]) -> Coefficients:
        each = (
            Coefficients(*(value * angle for value in surface._replace(drag=surface.drag * angle)))
            for surface, angle in zip(self.surfaces, angles, strict=True)
        )
        return Coefficients(*map(total, zip(*each, strict=True)))
