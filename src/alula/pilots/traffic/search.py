"""A search of the tree of one aircraft's next manoeuvres, among neighbours that are taken to fly straight on."""

from itertools import product

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from alula.core.spatial import Scalar, Vec, at_least, at_most, clip
from alula.core.trig import sincos
from alula.physics.traffic import SLACK, closest, level_range
from alula.pilots.traffic.picture import SLOWEST, STEP, WIDEST, Picture

# The first level changes heading from the present one, or resumes the course; the second goes on, or turns again.
FIRST, SECOND = np.radians([0, -2, 2, -5, 5, -10, 10, -20, 20, -35, 35, -60, 60]), np.radians([0, -25, 25])
SPANS = STEP * np.array([1, 1, 2, 2, 3, 3, 4, 8])  # that a branch is flown in
FORK = 4  # spans, before the second level
ACCELERATION, KEEP_RIGHT = 0.09, 0.04
INTRUSION = 30.0  # its cost, against that of delay


class Search(eqx.Module):
    margin: Scalar = 1.2
    fading: Scalar = 4.0  # the time in which the weight of an intrusion falls to 1/e
    steadiness: Scalar = 0.05  # the cost of a radian of turn

    def __call__(self, seen: Array) -> Array:
        own, others = Picture.read(seen)
        # Oncoming traffic seems a little to the left, so that two that meet head-on both turn right.
        aside = KEEP_RIGHT * clip(others.offset.x / 2, 0.0, 1.0) * clip(-others.velocity.x, 0.0, 1.0)
        picture = Picture(own, others._replace(offset=others.offset + Vec(0.0, aside, 0.0)))
        first, second, slowing = np.array(list(product(range(len(FIRST) + 1), SECOND, (0, 1))), np.float32).T
        turn = jnp.append(FIRST, -own.off_course)[first.astype(int)]
        turn = clip(own.off_course + turn, -WIDEST, WIDEST) - own.off_course
        gaps, lost = _flown(picture, turn, second, slowing, SPANS)
        weights = jnp.exp(-np.cumsum(SPANS) / self.fading)[:, None, None]
        risk = (weights * at_least(self.margin - gaps, 0.0) ** 2).sum((0, 1))
        best = (INTRUSION * risk + lost + self.steadiness * (abs(turn) / 4 + abs(second))).argmin()
        advisory = jnp.stack([(own.off_course + turn[best]) / WIDEST, jnp.asarray(slowing)[best], 0.0])
        return picture.others.present[0] * advisory

    def shield(self, seen: Array, advisory: Array) -> Array:
        """The advisory, unless it would lose separation in the next six steps, or all but."""
        picture = Picture.read(seen)
        turn = advisory[:1] * WIDEST - picture.own.off_course
        gaps, _ = _flown(picture, turn, np.zeros(1), at_least(advisory[1:2], 0.0), SPANS[:4])
        least = at_most(0.99 * level_range(picture.others.offset), 1.06)[:, None]
        return jnp.where((gaps < least).any(), self(seen).at[2].set(advisory[2]), advisory)


def _flown(picture: Picture, turn: Array, then: np.ndarray, slowing: Array | np.ndarray, spans: np.ndarray) -> tuple:
    """For each branch, its least distance from each neighbour in each span, and the time that it loses."""
    own, others = picture
    offset, velocity = (vector.map(lambda values: values[:, None]) for vector in (others.offset, others.velocity))
    wanted = own.planned_speed * (1 - SLOWEST * slowing)

    def span(carry: tuple[Vec, Array, Array], leg: tuple[Array, Array]) -> tuple[tuple[Vec, Array, Array], tuple]:
        (offset, heading, speed), (time, forked) = carry, leg
        change = clip(turn + forked * then - heading, -own.turn_rate * time, own.turn_rate * time)
        speed += clip(wanted - speed, -ACCELERATION * time, ACCELERATION * time)
        sine, cosine = sincos(heading + change * (1 - abs(change) / (2 * own.turn_rate * time)))
        drift = velocity - Vec(speed * cosine, speed * sine, own.climb)
        miss = closest(offset, drift, 0.0, time)[1]
        gap = jnp.where((others.present[:, None] > 0) & (jnp.abs(miss.z) < SLACK), level_range(miss), jnp.inf)
        lost = time * (1 - speed / own.planned_speed * sincos(own.off_course + heading + change)[1])
        return (offset + drift * time, heading + change, speed), (gap, lost)

    zeros = jnp.zeros_like(turn)
    start = offset + Vec(zeros, zeros, zeros), zeros, zeros + own.speed
    gaps, lost = lax.scan(span, start, (jnp.asarray(spans), jnp.arange(len(spans)) >= FORK))[1]
    return gaps, lost.sum(0)
