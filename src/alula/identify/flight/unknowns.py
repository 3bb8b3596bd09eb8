"""What a flight is asked to reveal: each unknown, what is known of it beforehand, and when it counts as determined."""

from collections.abc import Iterator
from math import inf, log
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Polynomial

from alula.airframes.evidence import Evidence
from alula.airframes.schema import GRAVITY, Aero, Airframe
from alula.core.spatial import total
from alula.identify.fitting import Prior

AXES = ("roll", "pitch", "yaw")
DASHES = tuple(f"fly {way} at 2 m/s or more, and stop" for way in ("forward and back", "left and right", "up and down"))
QUICK_STEPS = "fly sharp roll and throttle steps, with the motors logged at 50 Hz or more"
JOINT_STEPS = "step the joints by small and large angles, logging their targets and angles"
SPARE = 0.13  # of its thrust in hover: what every rotor of a vehicle that flew has in hand
BLUR, TIME_BLUR = 0.002, 0.0002  # of a value, and s: the errors of 10 ms steps against a continuous flight
GYRATION = (0.06, 2.5)  # radii in arms, at least and at most
LONGEST_LATENCY = 0.2  # s, as the airframe file allows


class Unknown(NamedTuple):
    prior: Prior
    limit: float = inf  # a standard deviation above this, and above `share` of the value, leaves it undetermined
    manoeuvre: str | None = None  # None for a refinement, which is fitted only where the logs demand it
    share: float = 0.0
    logarithm: bool = False  # whether the prior is of the value's logarithm
    optional: bool = False  # whether it is an effect that the airframe lacks, and stays off unless the logs show it
    blur: float = 0.0  # a standard deviation that no length of log removes, as the model moves in steps
    given: str | None = None  # another unknown, whose ratio to this one is all that control needs


def mean_curve(airframe: Airframe) -> Polynomial:
    return total(Polynomial(rotor.thrust or (0.0,)) for rotor in airframe.rotors) / len(airframe.rotor)


def measured_keys(airframe: Airframe) -> set[str]:
    """Those of the motor's keys that an earlier fit determined."""
    evidence = airframe.fit or Evidence()
    keys = {".".join(key.split(".")[:2]) for group in evidence.uncertainty or () for key in group.keys}
    return keys - {"motor.thrust"} if {"thrust_slope", "thrust_idle"} & set(evidence.undetermined or ()) else keys


def unknowns_of(
    start: Airframe, throttle: float, busiest: float, voltage: float | None, winds: list[int]
) -> dict[str, Unknown]:
    """In the order in which they give way, where the logs cannot tell several apart.

    `throttle` is the logs' usual one, and `busiest` that of the rotor that works hardest. `voltage` is the share of
    the airframe's dependence on voltage that is expected.
    """
    unknowns = dict(_refinements(start))
    for number in winds:
        unknowns |= {f"wind.{number}.{axis}": _refinement(0.0, 4.0) for axis in (1, 2)}
    if voltage is not None:
        unknowns["voltage_effect"] = _refinement(voltage, 0.3 if voltage else 1.0, 0.0, 2.0)
    unknowns |= {f"rotor.{number}.strength": _refinement(1.0, 0.15, 0.3) for number in range(1, len(start.rotor) + 1)}
    return unknowns | dict([*_drive(start, throttle, busiest), *_servo(start), *_air(start), *_body(start, throttle)])


def _refinement(value: float, spread: float, low: float = -inf, high: float = inf) -> Unknown:
    return Unknown(Prior(value, spread, low, high), optional=True)


def _factor(value: float, spread: float, limit: float, manoeuvre: str, low: float, high: float) -> Unknown:
    return Unknown(Prior(log(value), spread, log(low), log(high)), limit, manoeuvre, logarithm=True, blur=BLUR)


def _typical_inertia(start: Airframe) -> float:
    return start.mass * start.arm**2 / 4


def _refinements(start: Airframe) -> Iterator[tuple[str, Unknown]]:
    aero, count = start.aero or Aero(), len(start.rotor)
    rise, fall = np.mean([rotor.lag or (0, 0) for rotor in start.rotors], axis=0)
    yield "lag_asymmetry", _refinement((fall - rise) / max(fall + rise, 1e-9), 0.3, -0.8, 0.8)
    for axis in range(3):
        yield f"inertia_skew.{axis + 1}", _refinement(0.0, 0.08, -0.1, 0.1)
        yield f"balance.{axis + 1}", _refinement(0.0, 0.05 * start.arm)
        drag = aero.body_drag[axis] if aero.body_drag else 0.0
        yield f"aero.body_drag.{axis + 1}", _refinement(drag, 0.05 * start.mass, 0.0, max(drag, 2 * start.mass))
    for axis in (1, 2):
        yield f"thrust_tilt.{axis}", _refinement(0.0, 0.04)
    for number in range(1, start.joints + 1):
        yield f"joint_zero.{number}", _refinement(0.0, 0.04)
    yield "aero.rotor_drag", _refinement(aero.rotor_drag or 0.0, 0.4 * start.mass / count, 0.0)
    yield "aero.rotor_momentum", _refinement(aero.rotor_momentum or 0.0, 2 * _typical_inertia(start) / count, 0.0)


def _air(start: Airframe) -> Iterator[tuple[str, Unknown]]:
    def effect(value: float | None, spread: float, manoeuvre: str, low: float = 0.0) -> Unknown:
        prior = Prior(value or 0.0, max(spread, value or 0.0), low)
        return Unknown(prior, spread / 4, manoeuvre, share=0.3, optional=not value)

    aero, inertia = start.aero or Aero(), _typical_inertia(start)
    for axis, name in enumerate(AXES):
        damping = aero.rate_damping and aero.rate_damping[axis]
        yield f"aero.rate_damping.{axis + 1}", effect(damping, 8 * inertia, f"hold a fast {name} rate, each way")
    flapping = 0.1 * GRAVITY / start.arm * inertia / len(start.rotor)
    yield "aero.flapping", effect(aero.flapping, flapping, DASHES[0], -inf)
    for axis, dash in enumerate(DASHES):
        yield f"drag.{axis + 1}", effect(start.drag and start.drag[axis], 0.5 * start.mass, dash)


def _servo(start: Airframe) -> Iterator[tuple[str, Unknown]]:
    if servo := start.joints and start.servo:
        yield "servo.rate_limit", _factor(servo.rate_limit, 0.7, 0.15, JOINT_STEPS, 0.1, 100)._replace(blur=3 * BLUR)
        yield "servo.damping", _factor(servo.damping, 0.5, 0.15, JOINT_STEPS, 0.05, 5)
        yield "servo.natural_frequency", _factor(servo.natural_frequency, 0.7, 0.15, JOINT_STEPS, 1, 2000)


def _drive(start: Airframe, throttle: float, busiest: float) -> Iterator[tuple[str, Unknown]]:
    """A value that a bench has measured is held more firmly than a guess."""
    measured = measured_keys(start)

    def spread(key: str, guessed: float) -> float:
        return guessed / 4 if key in measured else guessed

    ratio = max(float(np.mean([rotor.torque_ratio or 0 for rotor in start.rotors])), 1e-5)
    turns = "turn fast while rolling and pitching, or measure the torque on a thrust stand"
    yield "motor.torque_ratio", _factor(ratio, spread("motor.torque_ratio", 0.4), 0.04, turns, 1e-5, 0.5)

    curve = mean_curve(start)
    level, slope = curve(throttle), curve.deriv()(throttle)
    idle = Prior(curve(0) / level, spread("motor.thrust", 0.12), high=max(0.3, curve(0) / level))
    yield "thrust_idle", Unknown(idle, 0.05, "punch to near full throttle, and drop to near idle", blur=BLUR)
    climbs = "climb and drop in sharp throttle steps"
    flattest = float(np.clip(SPARE * busiest / max(1 - busiest, 0.01), 0.4, 2))
    yield "thrust_slope", _factor(slope * throttle / level, spread("motor.thrust", 0.35), 0.12, climbs, flattest, 5)

    yield "latency", Unknown(Prior(start.latency, 0.03, 0.0, LONGEST_LATENCY - 1e-4), 0.01, QUICK_STEPS, blur=TIME_BLUR)
    lag = float(np.mean([rotor.lag or 0 for rotor in start.rotors]))
    yield (
        "motor.lag",
        Unknown(Prior(lag, spread("motor.lag", max(0.06, lag)), 0.0, 0.5), 0.008, QUICK_STEPS, 0.3, blur=TIME_BLUR),
    )


def _body(start: Airframe, throttle: float) -> Iterator[tuple[str, Unknown]]:
    level = mean_curve(start)(throttle)
    moments, (least, most) = np.diag(start.inertia_matrix), start.mass * (start.arm * np.array(GYRATION)) ** 2
    flatness = moments[2] / moments[:2].sum()
    steps = [f"fly sharp {axis} steps, each way" for axis in AXES]
    yaw = _factor(flatness, 0.3, 0.2, steps[2], min(0.2, flatness), max(1.05, flatness))
    yield "inertia.3", yaw._replace(given="motor.torque_ratio")
    for axis in (1, 0):
        moment = _factor(moments[axis], 0.8, 0.25, steps[axis], min(least, moments[axis]), max(most, moments[axis]))
        yield f"inertia.{axis + 1}", moment._replace(given="thrust_slope")
    yield "thrust_level", _factor(level, 1.0, inf, "hover", level / 100, level * 100)._replace(blur=BLUR / 10)
