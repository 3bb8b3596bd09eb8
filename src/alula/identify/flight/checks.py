"""Signs that a log does not mean what it was read as. A fit would explain them away, and be silently wrong."""

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.optimize import linear_sum_assignment
from scipy.signal import lfilter
from scipy.spatial.transform import Rotation

from alula.airframes.schema import GRAVITY, Airframe, unit
from alula.core.errors import InputError
from alula.identify.flight.log import Channel
from alula.identify.flight.windows import DT, HORIZON, Flown

NOISE = {"velocity": 0.3, "rates": 0.15}  # m/s and rad/s: a mismatch below this proves nothing
SMOOTHING = 0.3  # s
LAGS = (0.003, 0.03, 0.06, 0.12, 0.24)  # s
SPAN = 10  # steps over which the rates change
LONGEST = 600.0  # s of a log that are looked at
TELLING = 0.65  # a correlation of throttles and turning
LEAST_PUSH = 0.15  # m/s², RMS along an axis: the least that tilting must give, to be judged
EXPLAINED = 0.6  # the share of the acceleration's variance that tilt must account for, likewise
SLOPES = (0.5, 2.0)  # of acceleration on g × tilt, between which lengths are taken to be in metres
MOST_WINDOWS = 2000


def check_derivatives(flight: Flown) -> None:
    """A wrong unit, sign or frame shows as a rate that is not the derivative of its own quantity."""
    log = flight.log
    _agree(flight, "velocity", log.velocity, "position", log.position.derivative(), "is in the world frame")
    _agree(flight, "rates", log.rates, "attitude", log.attitude.turning(), "are in the body frame, and which is qw")


def check_tilt(flight: Flown, airframe: Airframe) -> None:
    """A multirotor accelerates by g times its tilt, which gives away the unit of length and which way is up."""
    if airframe.joints or any(unit(rotor.axis)[2] < 0.95 for rotor in airframe.rotors):
        return
    pushes, accelerations = _tilting(flight)
    if len(pushes) == 0 or np.std(pushes) < LEAST_PUSH:
        return
    slope = float(pushes @ accelerations / (pushes @ pushes))
    explained = float(slope**2 * (pushes @ pushes) / (accelerations @ accelerations + 1e-30))
    if explained < EXPLAINED:
        return
    if slope < 0:
        raise InputError(
            f"{flight.log.source}: the vehicle accelerates away from where it tilts; if the log's z axis points down, "
            "add --set flight.frame=frd, and if it points up, leave that out"
        )
    # Gusts tilt a vehicle without moving it, so the true slope may be up to that of the reverse regression.
    if slope > SLOPES[1] or slope / explained < SLOPES[0]:
        raise InputError(
            f"{flight.log.source}: the vehicle accelerates {slope:.3g} times as fast as its tilt allows, so its "
            "lengths are not in metres; give the unit of each of x, y, z, vx, vy and vz, as in --set units.x=ft "
            "--set units.vx=ft/s (or mm, cm, in)"
        )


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


def _tilting(flight: Flown) -> tuple[np.ndarray, np.ndarray]:
    """Windows' level accelerations by their tilt, and as logged; less what drag, wind and trim could account for."""
    log, starts = flight.log, flight.starts()
    starts = starts[:: 1 + len(starts) // MOST_WINDOWS]
    times = starts[:, None] + HORIZON * np.linspace(0.05, 0.95, 10)
    turned = Rotation.from_quat(log.attitude.at(times.ravel()), scalar_first=True).as_matrix()
    forward, left, up = turned.reshape(*times.shape, 3, 3).mean(axis=1).transpose(2, 0, 1)
    upright = up[:, 2] > 0.5
    tilt = up[:, :2] / up[:, 2:].clip(0.5)
    change = (log.velocity.at(starts + HORIZON) - log.velocity.at(starts)) / HORIZON
    wind = (np.broadcast_to(axis, up.shape) for axis in np.eye(3)[:2])
    terms = (GRAVITY * tilt, change[:, :2] - change[:, 2:] * tilt, log.velocity.at(times).mean(axis=1), forward, left)
    table = np.stack([term[upright, :2].ravel() for term in (*terms, *wind)], axis=1)
    both, others = table[:, :2], table[:, 2:]
    rest = both - others @ np.linalg.lstsq(others, both, rcond=None)[0]
    return rest[:, 0], rest[:, 1]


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
