"""The setpoint of an episode, as a function of time."""

from typing import NamedTuple

import jax.numpy as jnp

from alula.core.spatial import Quat, Scalar, Vec, clip
from alula.core.trig import sincos
from alula.pilots.pilot import Setpoint


class Path(NamedTuple):
    """A sine on each axis, a steady climb or descent, and a rocking of the attitude about one axis."""

    centre: Vec
    amplitude: Vec
    pace: Vec  # rad/s
    wait: Scalar  # s before the climb
    rise: Scalar  # m
    climb: Scalar  # m/s, with the sign of `rise`; at 0 the setpoint jumps
    attitude: Quat
    axis: Vec
    swing: Scalar  # rad each way, at the pace of x

    def at(self, time: Scalar) -> Setpoint:
        sines, cosines = zip(*map(sincos, self.pace * time), strict=True)
        sine, cosine = Vec(*sines), Vec(*cosines)
        offset, size = self.amplitude * sine, jnp.abs(self.rise)
        gone = jnp.where(
            time < self.wait, 0.0, jnp.where(self.climb == 0, size, (time - self.wait) * jnp.abs(self.climb))
        )
        climbing = (gone > 0) & (gone < size)
        return Setpoint(
            position=(self.centre + offset).raised(jnp.sign(self.rise) * clip(gone, 0.0, size)),
            velocity=(self.amplitude * self.pace * cosine).raised(jnp.where(climbing, self.climb, 0.0)),
            acceleration=-offset * self.pace * self.pace,
            attitude=self.attitude @ Quat.about(self.axis, self.swing * sine.x),
            rates=self.axis * (self.swing * self.pace.x * cosine.x),
        )
