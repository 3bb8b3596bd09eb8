"""A plan's errors and context, as a network's inputs."""

from alula.airframes.schema import GRAVITY
from alula.core.spatial import Scalar, Vec, at_most
from alula.pilots.geometric import Plan
from alula.pilots.handling import Handling

ERRORS, CONTEXT = 21, 8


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


def context(plan: Plan) -> list[Scalar]:
    return [*plan.up, *(plan.rates * 0.2).limit(2.0), plan.wanted.linear.z * (1 / GRAVITY) - 1, 1.0]
