"""Bringing the logs and the earlier airframe to one throttle signal and one battery."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Polynomial

from alula.airframes.schema import GRAVITY, Airframe, Battery, Throttle
from alula.airframes.signals import MEANINGS, convert, convertible
from alula.core.errors import InputError
from alula.identify.fit import without_evidence
from alula.identify.flight.unknowns import mean_curve
from alula.identify.flight.windows import Flown

POWER = 150.0  # W/kg in hover: typical, and only the pace of the battery's drain in training depends on it
ENDURANCE = 0.1  # h, likewise
BATTERY_ESTIMATES = ("battery.capacity", "battery.hover_current")


class Start(NamedTuple):
    airframe: Airframe
    voltage_effect: float | None  # the share of its dependence on voltage to expect; None if the logs cannot tell
    notes: list[str]


def start_from(prior: Airframe, flights: Sequence[Flown]) -> Start:
    airframe, notes = _with_signal(prior, flights)
    logged = [flight for flight in flights if flight.log.voltage]
    if airframe.compensated or not logged:
        if airframe.battery and not airframe.compensated:
            notes.append("No voltage was logged, so the thrust curve is taken to hold at battery.reference.")
        return Start(airframe, None, notes)

    volts = np.concatenate([flight.in_flight(flight.log.voltage) for flight in logged if flight.log.voltage])
    low, usual, high = np.quantile(volts, [0.1, 0.5, 1]).tolist()
    pack = airframe.battery
    if pack and 0.8 * pack.empty < usual < 1.05 * pack.full:
        return Start(airframe, 1.0, notes)
    if pack:
        notes.append(f"The logs' {usual:.3g} V is not the airframe's battery, which was replaced.")
    current = POWER * airframe.mass / usual
    table = {
        "full": high,
        "empty": low,
        "reference": usual,
        "capacity": min(current * ENDURANCE, 200),
        "hover_current": current,
    }
    estimates = tuple(dict.fromkeys([*(airframe.estimates or ()), *BATTERY_ESTIMATES]))
    changes = {"battery": Battery.parse(table, "the logs' voltage"), "estimates": estimates}
    # Where the signal is not stated, firmware may be making up for the voltage.
    return Start(
        _without_voltage(airframe).model_copy(update=changes), 1.0 if pack or airframe.throttle else 0.0, notes
    )


def in_signal_of(airframe: Airframe, flight: Flown) -> Flown:
    """The flight with its throttles as the airframe's."""
    log, target = flight.log, airframe.throttle
    if log.signal and target:
        if not convertible(log.signal, target) or (log.tachometer and not target.ends):
            raise InputError(
                f"{log.source}: its throttles are {MEANINGS[log.signal.signal]}, and do not convert to "
                f"the other logs' or the airframe's ({MEANINGS[target.signal]}); use logs of one kind"
            )
        log = replace(
            log, throttles=log.throttles.holding(convert(log.throttles.values, log.signal, target).clip(0, 1))
        )
    return Flown(log if airframe.battery else replace(log, voltage=None), flight.airborne)


def _with_signal(prior: Airframe, flights: Sequence[Flown]) -> tuple[Airframe, list[str]]:
    logged, stated, notes = next((f.log.signal for f in flights if f.log.signal), None), prior.throttle, []
    if not logged:
        return prior, notes
    if flights[0].log.tachometer:
        return _of_speed(prior, np.concatenate([flight.in_flight(flight.log.throttles) for flight in flights]))
    if stated and convertible(logged, stated):
        return prior.model_copy(
            update={"throttle": stated.model_copy(update={"ends": stated.ends or logged.ends})}
        ), notes
    if stated:
        notes.append(
            f"Throttle is now {MEANINGS[logged.signal]}, as in the logs, and no longer {MEANINGS[stated.signal]}."
        )
        prior = without_evidence(_without_voltage(prior), ["motor.thrust"])
    return prior.model_copy(update={"throttle": logged}), notes


def _of_speed(prior: Airframe, speeds: np.ndarray) -> tuple[Airframe, list[str]]:
    """Thrust goes with the square of speed, but no log says how fast a rotor could have gone."""
    stated = prior.throttle
    if stated and stated.signal == "speed" and stated.ends and speeds.max() < 1.05 * stated.ends[1]:
        return prior, []
    share = prior.mass * GRAVITY / len(prior.rotor) / mean_curve(prior)(1.0)
    top = float(max(np.median(speeds.mean(axis=1)) / np.sqrt(share), speeds.max()))
    airframe = with_curves(
        _without_voltage(prior), [Polynomial([0, 0, sum(rotor.thrust or ())]) for rotor in prior.rotors]
    )
    note = f"Throttle is now rotor speed over {top:.0f} rad/s, a top speed that was estimated and not logged."
    return airframe.model_copy(update={"throttle": Throttle(signal="speed", ends=(0, top))}), [note]


def with_curves(airframe: Airframe, curves: Sequence[Polynomial]) -> Airframe:
    pairs = zip(airframe.rotor, curves, strict=True)
    rotors = tuple(rotor.model_copy(update={"thrust": tuple(curve.coef.tolist())}) for rotor, curve in pairs)
    return without_evidence(airframe, ["motor.thrust"]).model_copy(update={"rotor": rotors})


def _without_voltage(airframe: Airframe) -> Airframe:
    airframe = without_evidence(airframe, ["motor.thrust_voltage"])
    motor, *rotors = (part.model_copy(update={"thrust_voltage": None}) for part in (airframe.motor, *airframe.rotor))
    return airframe.model_copy(update={"motor": motor, "rotor": tuple(rotors)})
