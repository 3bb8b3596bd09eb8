"""Finding the vehicle's thrust per mass in flight.

The observer adds to what the model expects, which serves for a tenth more mass. Twice the mass also halves the gain
of every loop, and that takes a factor.
"""

from __future__ import annotations

from typing import NamedTuple

import jax.numpy as jnp

from alula.airframes.schema import GRAVITY
from alula.core.spatial import UP, Scalar, at_most, clip
from alula.pilots.grounding import Grounding
from alula.pilots.handling import Handling
from alula.pilots.observer import Observer
from alula.sensors.estimate import Estimate

FIRST, LONGEST = 0.04, 2.0  # s of flight that the file's value is worth, and that are remembered at most
FACTORS = (0.25, 4.0)


class Strength(NamedTuple):
    factor: Scalar = 1.0  # over the file's thrust per mass
    seen: Scalar = FIRST  # s

    def update(
        self, estimate: Estimate, before: Observer, after: Observer, grounding: Grounding, handling: Handling
    ) -> Strength:
        """A running mean of the acceleration along the thrust, over the model's."""
        surprise = estimate.velocity - before.velocity - after.expected.linear * handling.dt
        free = jnp.where(grounding.held | grounding.pressed, 0.0, before.running)
        change = free * surprise.dot(estimate.attitude.rotate(UP)) / (GRAVITY * self.seen)
        factor = clip(self.factor * jnp.exp(clip(change, -0.2, 0.2)), *FACTORS)
        return Strength(factor, at_most(self.seen + 0.5 * free * handling.dt, LONGEST))
