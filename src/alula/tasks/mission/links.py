"""A network in the air: from a base, through the vehicles, down to users on the ground."""

from __future__ import annotations

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from pydantic import Field

from alula.core.settings import NonNegative, Positive, Settings
from alula.core.spatial import Scalar, Vec, at_least, at_most
from alula.core.trig import arctan2
from alula.sensors.shapes import level

# The chance of a line of sight in a town, by elevation in degrees (Al-Hourani et al., 2014), and what its lack costs.
TOWN, STEEPNESS, SHADOW = 9.61, 0.16, 19.0  # the last in dB
CUT = -60.0  # dB: the margin of a link that is not there


class LinkSettings(Settings):
    access: Positive = 70.0
    """How far a vehicle reaches a user in plain sight, with only noise to hinder it, in m."""
    backhaul: Positive = 90.0
    """The same, between vehicles and to the base."""
    threshold: float = Field(5.0, ge=-20, le=40)
    """The least ratio of signal to interference and noise at which a link works, in dB."""
    interference: float = Field(0.3, ge=0, le=1)
    """The share of each other vehicle's signal that falls in a user's channel."""
    jammer: NonNegative = 1.0
    """The jammer's power over a vehicle's, in both bands; 0 for none."""


class Margins(NamedTuple):
    """In dB over the threshold."""

    base: Array  # of each vehicle's own link to the base
    between: Array  # of each pair of vehicles
    route: Array  # of the weakest link on each vehicle's best route to the base
    access: Array  # a row for each user, a column for each vehicle

    @property
    def users(self) -> Array:
        """A user is served if its own is not negative."""
        return at_most(self.access, self.route).max(1)


class Links(NamedTuple):
    """Power falls with the square of distance. Powers are reckoned over the noise."""

    access: Scalar
    backhaul: Scalar
    threshold: Scalar
    interference: Scalar
    jammer: Scalar

    def margins(self, base: Vec, vehicles: Vec, flying: Array, users: Vec, jammer: Vec) -> Margins:
        needed, count = 10 ** (self.threshold / 10), len(flying)
        down, across = needed * self.access**2, needed * self.backhaul**2
        signals = jnp.where(flying, down * _to_ground(vehicles - _column(users)), 1e-12)
        others = at_least(signals.sum(1, keepdims=True) - signals, 0.0)
        hindrance = 1 + self.interference * others + self.jammer * down * _to_ground(jammer - _column(users))

        # A link must work both ways, so the end that is more jammed decides.
        jammed, at_base = (1 + self.jammer * across * _to_ground(end - jammer) for end in (vehicles, base))
        to_base = self._over(across * _in_air(vehicles - base) / at_least(jammed, at_base))
        between = self._over(across * _in_air(vehicles - _column(vehicles)) / at_least(jammed, jammed[:, None]))
        to_base = jnp.where(flying, to_base, CUT)
        between = jnp.where(flying & flying[:, None] & ~np.eye(count, dtype=bool), between, CUT)

        def relay(route: Array, _: None) -> tuple[Array, None]:
            return at_least(route, at_most(between, route[:, None]).max(0)), None

        return Margins(to_base, between, lax.scan(relay, to_base, length=count - 1)[0], self._over(signals / hindrance))

    def _over(self, ratio: Array) -> Array:
        return 10 * jnp.log10(ratio) - self.threshold


def _column(points: Vec) -> Vec:
    return jax.tree.map(lambda leaf: jnp.reshape(leaf, (-1, 1)), points)


def _in_air(offset: Vec) -> Array:
    return jnp.reciprocal(offset.dot(offset) + 1.0)


def _to_ground(offset: Vec) -> Array:
    elevation = arctan2(offset.z, level(offset).norm(0.1)) * (180 / np.pi)
    sight = jax.nn.sigmoid(STEEPNESS * (elevation - TOWN) - np.log(TOWN))
    return _in_air(offset) * jnp.exp((sight - 1) * (SHADOW * np.log(10) / 10))
