"""What a flight was too gentle, or its log too slow, to show.

A real log is never quite still, and a fit would explain its drift with any value at all. No interval reveals that.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from scipy.spatial.transform import Rotation

from alula.identify.flight.log import HELD_RATE
from alula.identify.flight.objective import Objective
from alula.identify.flight.validation import unexplained_turning
from alula.identify.flight.windows import Flown

SLOWEST = 0.3  # m/s along an axis, for its drag to show
MOST_UNEXPLAINED = 0.75


def unseen(flights: Sequence[Flown]) -> list[str]:
    """The keys of unknowns that are not worth fitting."""
    keys = []
    if _aliased(flights):
        keys += ["motor.lag", "latency", "lag_asymmetry", "aero.rotor_momentum"]
    if not any(flight.log.joint_targets for flight in flights):
        keys += ["servo"]
    slow = np.quantile(np.abs(np.concatenate([_body_velocity(flight) for flight in flights])), 0.98, axis=0) < SLOWEST
    keys += [f"{key}.{axis + 1}" for axis in np.flatnonzero(slow) for key in ("drag", "aero.body_drag")]
    if slow[:2].all():
        keys += ["aero.flapping", "aero.rotor_drag", "wind"]
    return keys


def steering(objective: Objective, point: np.ndarray) -> Literal["none", "weak", "clear"]:
    """How far the throttles foretell the rolling and pitching, and do not merely answer it."""
    unexplained = unexplained_turning(objective.conditions(point), objective.flights, objective.starts)
    if unexplained < MOST_UNEXPLAINED:
        return "clear"
    # A fit ignores the throttles by making the inertia greater than if all the mass sat at the arms' ends.
    start, values = objective.candidates.start, objective.candidates.values(point)
    absurd = all(
        values[f"inertia.{axis + 1}"] > max(start.mass * start.arm**2, 3 * start.inertia_matrix[axis, axis])
        for axis in (0, 1)
    )
    return "none" if unexplained > 1 or absurd or _aliased(objective.flights) else "weak"


def _aliased(flights: Sequence[Flown]) -> bool:
    return min(flight.log.throttles.period for flight in flights) > 1 / HELD_RATE


def _body_velocity(flight: Flown) -> np.ndarray:
    attitude = Rotation.from_quat(flight.in_flight(flight.log.attitude), scalar_first=True)
    return attitude.apply(flight.in_flight(flight.log.velocity), inverse=True)
