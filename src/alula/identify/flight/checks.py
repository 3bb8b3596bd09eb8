"""Signs that a log does not mean what it was read as. A fit would explain them away, and be silently wrong."""

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.optimize import linear_sum_assignment
from scipy.signal import lfilter

from alula.airframes.schema import Airframe, unit
from alula.core.errors import InputError
from alula.identify.flight.log import Channel
from alula.identify.flight.windows import DT, HORIZON, Flown

NOISE = {"velocity": 0.3, "rates": 0.15}  # m/s and rad/s: a mismatch below this proves nothing
SMOOTHING = 0.3  # s
LAGS = (0.003, 0.03, 0.06, 0.12, 0.24)  # s
SPAN = 10  # steps over which the rates change
LONGEST = 600.0  # s of a log that are looked at
TELLING = 0.65  # a correlation of throttles and turning


def check_derivatives(flight: Flown) -> None:
    """A wrong unit, sign or frame shows as a rate that is not the derivative of its own quantity."""
    log = flight.log
    _agree(flight, "velocity", log.velocity, "position", log.position.derivative(), "is in the world frame")
    _agree(flight, "rates", log.rates, "attitude", log.attitude.turning(), "are in the body frame, and which is qw")


def check_rotors(flight: Flown, airframe: Airframe) -> None:
    """Each throttle turns the vehicle in a way that gives its rotor's place and spin away."""
    if airframe.joints:
        return
    effects = np.array([np.cross(r.position, unit(r.axis)) + unit(r.axis) * r.reaction for r in airframe.rotors])
    turning, pushes = _turning(flight)

    def agreement(effects: np.ndarray, axes: slice) -> float:
        made, real = (pushes @ effects)[..., axes], turning[:, axes]
        sizes = np.linalg.norm(made, axis=1) * np.linalg.norm(real, axis=0) + 1e-30
        return float(((made * real).sum(axis=1) / sizes).mean(axis=1).max())

    def is_better(other: np.ndarray, axes: slice) -> bool:
        return agreement(other, axes) > max(TELLING, 1.5 * agreement(effects, axes))

    for push in pushes:
        found = np.linalg.lstsq(push, turning[:, :2], rcond=1e-6)[0]
        _, motors = linear_sum_assignment(
            effects[:, :2] @ (found / (np.abs(found).max(axis=0) + 1e-30)).T, maximize=True
        )
        if is_better(effects[np.argsort(motors)], slice(2)):
            raise InputError(
                f"{flight.log.source}: by how the vehicle turned, the airframe's rotors are the log's "
                f"{', '.join(f'u{motor + 1}' for motor in motors)}; reorder them with --set columns.u1=HEADER and so "
                "on, or in the airframe file. If the log's z axis points down, add --set flight.frame=frd"
            )
    if is_better(-effects, slice(2, 3)):
        raise InputError(
            f"{flight.log.source}: by how the vehicle yawed, each rotor spins the other way than the airframe says; "
            "swap cw and ccw in the airframe file"
        )


def _agree(flight: Flown, name: str, logged: Channel, origin: str, derived: Channel, frame: str) -> None:
    width = 1 + round(SMOOTHING / flight.log.position.period)
    ours, theirs = (uniform_filter1d(flight.in_flight(channel), width, axis=0) for channel in (derived, logged))
    size, logged_size, error = (np.quantile(np.linalg.norm(v, axis=1), 0.8) for v in (ours, theirs, ours - theirs))
    if error > max(NOISE[name], 0.6 * size):
        ratio = logged_size / max(size, 1e-9)
        by_scale = f"by a factor of {ratio:.3g}; check the units of both, and of t"
        cause = f"in direction; check each column's sign, that {name} {frame}" if 0.6 < ratio < 1.7 else by_scale
        raise InputError(f"{flight.log.source}: {name} and {origin} disagree {cause}")


def _turning(flight: Flown) -> tuple[np.ndarray, np.ndarray]:
    """Quick changes of the rates; and for each of `LAGS`, those that each throttle's own share would cause."""
    log, starts = flight.log, flight.starts()
    time = np.arange(starts[0], min(starts[-1], starts[0] + LONGEST) + HORIZON, DT)
    flying = np.interp(time, log.position.time, flight.airborne) == 1
    usable = flying[: -2 * SPAN] & flying[2 * SPAN :] & log.throttles.covers(time[: -2 * SPAN], time[2 * SPAN :])

    def changes(values: np.ndarray) -> np.ndarray:
        return (values[2 * SPAN :] - 2 * values[SPAN:-SPAN] + values[: -2 * SPAN])[usable]

    throttles = log.throttles.at(time)
    shares = throttles - throttles.mean(axis=1, keepdims=True)
    spools = (lfilter([0, 1 - left], [1, -left], shares - shares[0], axis=0) for left in np.exp(-DT / np.array(LAGS)))
    return changes(log.rates.at(time)), np.array([changes(np.cumsum(spool, axis=0)) for spool in spools])
