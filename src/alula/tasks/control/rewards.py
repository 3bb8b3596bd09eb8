"""What a control task rewards."""

import jax.numpy as jnp

from alula.core.settings import NonNegative, Positive, Settings
from alula.core.spatial import Scalar, Vec, at_most, total
from alula.physics.body import Body
from alula.physics.flight import Command
from alula.pilots.handling import TOP_SPEED, TOP_YAW_RATE, Handling
from alula.pilots.loops import approach
from alula.pilots.pilot import Setpoint


class Weights(Settings):
    """Of the reward's terms, per step."""

    alive: NonNegative = 6.0
    """Above the costs of any sound flight, so that no learner gains by crashing early."""
    position: NonNegative = 1.0
    """On the logarithm of the distance, so that the last centimetres count."""
    attitude: NonNegative = 1.0
    """The same for the error of attitude, or of heading."""
    velocity: NonNegative = 0.3
    """Per m/s from a speed at which the vehicle can still stop at the setpoint."""
    rates: NonNegative = 0.2
    """Per rad/s from rates at which the vehicle can still stop at the setpoint."""
    throttle: NonNegative = 4.0
    """On the mean square of the throttles' change in a step."""
    joints: NonNegative = 2.0
    """The same for the joints' targets."""
    close: Positive = 0.1
    """Metres below which the cost of distance is linear. A few millimetres make the most precise pilots."""


def costs(
    handling: Handling, body: Body, goal: Setpoint, miss: Vec, angle: Vec, change: Command, close: Scalar
) -> dict[str, Scalar]:
    """`miss` and `angle` lead to the goal, and `change` is that of the command."""
    # A training window is shorter than a long jump, so the speed on the way is rewarded as well.
    distance, turn = miss.norm(0.03 * close), angle.norm(0.01)
    velocity = (miss * approach(distance, 2.0, handling.brake)).limit(TOP_SPEED) + goal.velocity
    rates = (angle * approach(turn, 2.0, handling.yaw_brake)).limit(at_most(handling.turn_rate, TOP_YAW_RATE))
    steady = Vec(0.25, 0.25, 1.0) if handling.reach is None else 1.0  # a frame that leans must tilt to move
    return {
        "position": 0.7 * jnp.log1p(distance / close),
        "velocity": (velocity - body.velocity).norm(0.05),
        "attitude": 0.3 * jnp.log1p(turn / 0.1),
        "rates": ((rates + goal.rates - body.rates) * steady).norm(0.2),
        "throttle": _mean_square(change.throttle),
        "joints": _mean_square(change.joints),
    }


def _mean_square(changes: tuple[Scalar, ...]) -> Scalar:
    """Each counts for no more than 0.1: a joint that unwinds moves a whole turn at once."""
    return total(at_most(change * change, 0.1) for change in changes) / len(changes) if changes else 0.0
