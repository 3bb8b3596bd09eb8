"""Converting between the signals that are all called throttle, or refusing to.

A thrust curve and a battery's compensation must each apply once between a policy and its propellers. So an
airframe's curve is of one named signal, and whatever logs or firmware use instead is converted here.
"""

import numpy as np
from numpy.polynomial import polynomial
from numpy.typing import ArrayLike

from alula.airframes.schema import Airframe, Throttle
from alula.core.errors import InputError

MEANINGS = {
    "pwm": "the ESC's command",
    "px4": "PX4's actuator_motors",
    "speed": "rotor speed",
    "thrust": "thrust that the firmware holds",
}
GRID = np.linspace(0, 1, 201)


def convertible(source: Throttle, target: Throttle) -> bool:
    """Whether one signal follows from the other by firmware parameters alone, with no model of the motor."""
    return source.signal == target.signal or not (source.compensated or target.compensated)


def convert(throttles: ArrayLike, source: Throttle, target: Throttle) -> np.ndarray:
    """The same commands as another signal, unclipped. Ends that either leaves unstated are taken to be the other's."""
    _check(source, target)
    share = _unbent(np.asarray(throttles, float), source.thrust_model or 0.0)
    if source.ends and target.ends:
        share = (source.ends[0] + share * np.ptp(source.ends) - target.ends[0]) / np.ptp(target.ends)
    bend = target.thrust_model or 0.0
    return np.where(share > 0, bend * share**2 + (1 - bend) * share, share)


def newtons(airframe: Airframe, throttles: ArrayLike, voltage: float | None = None) -> np.ndarray:
    """Each rotor's steady thrust, for throttles whose last axis is the rotors or 1. At the reference by default."""
    excess = voltage - airframe.battery.reference if airframe.battery and voltage is not None else 0.0
    curves = [polynomial.polyval(excess, airframe.thrust_table(rotor)) for rotor in airframe.rotors]
    given = np.asarray(throttles, float) * np.ones(len(curves))
    return np.stack([polynomial.polyval(given[..., index], curve) for index, curve in enumerate(curves)], axis=-1)


def restated(airframe: Airframe, target: Throttle) -> Airframe:
    """The same vehicle, with its thrust curves as functions of another signal, or an `InputError`."""
    source = airframe.throttle
    if source is None or source == target:
        return airframe.model_copy(update={"throttle": target})
    _check(source, target)
    earlier = convert(GRID, target, source)
    table = airframe.model_copy(update={"throttle": target}).model_dump(exclude_none=True)
    if not np.allclose(earlier, GRID):

        def refitted(curve: tuple[float, ...]) -> list[float]:
            # Through a bent signal, a polynomial is no longer one of the same degree.
            degree = max(len(curve) - 1, 4 if source.thrust_model != target.thrust_model else 1)
            return polynomial.polyfit(GRID, polynomial.polyval(earlier, curve), degree).tolist()

        for motor in (table["motor"], *table["rotor"]):
            if "thrust" in motor:
                motor["thrust"] = refitted(motor["thrust"])
            if "thrust_voltage" in motor:
                motor["thrust_voltage"] = list(map(refitted, motor["thrust_voltage"]))
        if fit := table.get("fit"):
            groups = fit.get("uncertainty", ())
            fit["uncertainty"] = [group for group in groups if not any("thrust" in key for key in group["keys"])]
            if "throttles" in fit:
                fit["throttles"] = convert(fit["throttles"], source, target).clip(0, 1).tolist()
    return Airframe.parse(table, f"{airframe.name}, with {MEANINGS[target.signal]} as its throttle")


def _check(source: Throttle, target: Throttle) -> None:
    if not convertible(source, target):
        raise InputError(
            f"throttle.signal: {MEANINGS[source.signal]} ('{source.signal}') does not convert to "
            f"{MEANINGS[target.signal]} ('{target.signal}'); fit the airframe to a log of '{target.signal}'"
        )


def _unbent(thrust: np.ndarray, bend: float) -> np.ndarray:
    """The root of PX4's thrust = bend·share² + (1 − bend)·share (FunctionMotors.hpp)."""
    slope = (1 - bend + np.sqrt((1 - bend) ** 2 + 4 * bend * np.abs(thrust))) / 2
    return thrust / np.where(thrust > 0, slope, 1)
