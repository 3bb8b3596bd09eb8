"""A plan's errors and context, as a network's inputs."""

from itertools import pairwise

import jax.numpy as jnp
from jax import lax

from alula.airframes.schema import GRAVITY
from alula.core.spatial import Scalar, Vec, at_most
from alula.pilots.geometric import Plan
from alula.pilots.handling import Handling

ERRORS, CONTEXT = 21, 8
STRAYED = 4.0  # a magnified error of position at which half of the magnification is gone
FAINT = 0.02  # a scaled error that is lost in the noise


def torque_unit(handling: Handling) -> Vec:
    """The angular acceleration about each axis that counts as large for this airframe."""
    return handling.authority.map(lambda most: at_most(most, 0.3 / handling.delay**2))


def errors(plan: Plan, handling: Handling) -> list[Scalar]:
    """Each is scaled to about 1 and limited, so that no input lies beyond those of training."""
    error, per_torque = plan.errors, torque_unit(handling).map(lambda unit: 1 / unit)
    scaled = [
        error.position * 4.0,
        error.velocity * 2.0,
        error.force * 0.5,
        error.attitude * 3.0,
        error.rates * 0.7,
        error.angular_acceleration * per_torque,
        error.jerk * 0.15,
    ]
    return [value for vector in scaled for value in vector.limit(2.0)]


def magnified(errors: list[Scalar], times: float) -> list[Scalar]:
    """Small errors made large. They fade as the vehicle strays, where gains so high would only saturate the rotors."""
    position, velocity, *others = _vectors(errors)
    calm = times / (1 + (times / STRAYED) ** 2 * (position.dot(position) + 0.1 * velocity.dot(velocity)))
    factors = (1.0, 0.3, 0.1, 0.1, 0.1, 0.1, 0.0)  # each loop's errors are larger than those of the one outside it
    return [
        value
        for vector, factor in zip((position, velocity, *others), factors, strict=True)
        for value in (vector * (calm * factor)).limit(2.0)
    ]


def context(plan: Plan) -> list[Scalar]:
    return [*plan.up, *(plan.rates * 0.2).limit(2.0), plan.wanted.linear.z * (1 / GRAVITY) - 1, 1.0]


def sizes(errors: list[Scalar]) -> list[Scalar]:
    """How large each error is, across the thrust and along it, and whether it points as the next does.

    A gain should not depend on the side that an error is on, and these do not.
    """
    vectors, result = _vectors(errors), list[Scalar]()
    for first, second in [*zip(vectors, vectors, strict=True), *pairwise(vectors[:-1])]:
        for product in (first.x * second.x + first.y * second.y, first.z * second.z):
            result.append(3 * product * lax.rsqrt(jnp.abs(product) + FAINT**2) * lax.rsqrt(1 + 4 * jnp.abs(product)))
    return result


def _vectors(values: list[Scalar]) -> list[Vec]:
    return [Vec(*values[first : first + 3]) for first in range(0, len(values), 3)]
