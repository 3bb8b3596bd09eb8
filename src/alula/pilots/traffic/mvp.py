"""The modified voltage potential (Hoekstra, van Gent and Ruigrok, 2002), in the horizontal."""

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from alula.core.spatial import Scalar, Vec, at_least, at_most, clip
from alula.core.trig import arctan2
from alula.physics.traffic import closest, level_range
from alula.pilots.traffic.picture import SLOWEST, WIDEST, Picture


class Mvp(eqx.Module):
    """Each conflict's closest point is pushed to the zone's edge, and the pushes are summed.

    Out of conflict it holds its velocity until the planned one is clear too.
    """

    margin: Scalar = 1.1
    lookahead: Scalar = 8.0
    slows: Scalar = 1.0

    def __call__(self, seen: Array) -> Array:
        own, others = Picture.read(seen)

        def conflicts(velocity: Vec) -> tuple[Array, Array, Vec]:
            time, miss = closest(others.offset, others.velocity - velocity, 0.0, self.lookahead)
            return (others.present > 0) & (level_range(miss) < self.margin), time, miss

        now, time, miss = conflicts(own.velocity)
        miss = miss + Vec(0.0, 1e-3, 0.0)  # so that two that meet exactly head-on both turn right
        gap, distance = level_range(miss), level_range(others.offset)
        # Passing the edge at a tangent takes more than reaching it at the closest point.
        outer, inner = at_most(self.margin / distance, 1.0), at_most(gap / distance, 1.0)
        slant = jnp.sqrt((1 - outer**2) * (1 - inner**2)) + outer * inner
        edge = self.margin / jnp.where(distance > self.margin, slant, 1.0)
        push = miss * (now * (edge - gap) / (gap * at_least(time, 0.25)))
        forward, left = own.speed - jnp.sum(push.x), -jnp.sum(push.y)
        turn = clip((own.off_course + arctan2(left, forward)) / WIDEST, -1.0, 1.0)
        slowing = self.slows * clip((1 - jnp.sqrt(forward**2 + left**2) / own.planned_speed) / SLOWEST, 0.0, 1.0)
        return (now | conflicts(own.planned_velocity)[0]).any() * jnp.stack([turn, slowing, 0.0])
