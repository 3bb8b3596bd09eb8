"""The battery that a fitted airframe gets, where the logs have its voltage."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from alula.airframes.schema import Airframe, Battery, Throttle
from alula.airframes.statics import analyse
from alula.core.errors import InputError
from alula.identify.fit import without_evidence
from alula.identify.flight.windows import Flown

POWER = 150.0  # W/kg in hover: typical, and only the pace of the battery's drain in training depends on it
ENDURANCE = 0.1  # h, likewise
ESTIMATES = ("battery.capacity", "battery.hover_current")


class Pack(NamedTuple):
    """Where nothing says that the throttle feels the voltage, a battery is on trial: it stays if the logs show it."""

    before: Airframe
    airframe: Airframe  # to fit
    effect: float | None  # the share of the airframe's dependence on voltage to expect; None if logs cannot tell
    notes: tuple[str, ...] = ()

    def settled(self, fitted: Airframe, effect: float | None) -> tuple[Airframe, tuple[str, ...]]:
        """The airframe and the notes, given the effect that was found."""
        if self.effect == effect == 0:
            changes = {"battery": None, "throttle": self.before.throttle}
            return without_evidence(without_voltage(fitted), ESTIMATES).model_copy(update=changes), self.notes
        notes = self.notes
        if self.before.compensated and not fitted.compensated:
            notes += ("Thrust follows the logged voltage, so throttle is now the ESC's command.",)
        return _landing_in_time(fitted), notes


def pack_for(airframe: Airframe, flights: Sequence[Flown]) -> Pack:
    volts = [flight.in_flight(flight.log.voltage) for flight in flights if flight.log.voltage]
    pack, stated = airframe.battery, any(flight.log.signal for flight in flights)
    if airframe.compensated and (pack or stated or not volts):
        return Pack(airframe, airframe, None)
    if not volts:
        notes = ("No voltage was logged, so the thrust curve is taken to hold at battery.reference.",) if pack else ()
        return Pack(airframe, airframe, None, notes)
    low, usual, high = np.quantile(np.concatenate(volts), [0.1, 0.5, 1]).tolist()
    if pack and 0.8 * pack.empty < usual < 1.05 * pack.full:
        return Pack(airframe, airframe, 1.0)

    current = POWER * airframe.mass / usual
    table = {"full": high, "empty": low, "reference": usual, "hover_current": current}
    changes = {
        "battery": Battery.parse(table | {"capacity": min(current * ENDURANCE, 200)}, "the logs' voltage"),
        "estimates": tuple(dict.fromkeys([*(airframe.estimates or ()), *ESTIMATES])),
        "throttle": Throttle(signal="pwm") if airframe.compensated else airframe.throttle,
    }
    felt = pack or (airframe.throttle and not airframe.compensated)
    notes = (f"The logs' {usual:.3g} V is not the airframe's battery, which was replaced.",) if pack else ()
    return Pack(airframe, without_voltage(airframe).model_copy(update=changes), 1.0 if felt else 0.0, notes)


def without_voltage(airframe: Airframe) -> Airframe:
    airframe = without_evidence(airframe, ["motor.thrust_voltage"])
    motor, *rotors = (part.model_copy(update={"thrust_voltage": None}) for part in (airframe.motor, *airframe.rotor))
    return airframe.model_copy(update={"motor": motor, "rotor": tuple(rotors)})


def _landing_in_time(airframe: Airframe) -> Airframe:
    """A battery is empty once it no longer lifts the vehicle with something to spare."""
    if pack := airframe.battery:
        for empty in np.linspace(pack.empty, pack.full, 21).tolist():
            shorter = airframe.model_copy(update={"battery": pack.model_copy(update={"empty": empty})})
            with suppress(InputError):
                analyse(shorter)
                return shorter
    return airframe
