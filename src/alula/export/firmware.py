"""What the firmware targets share: refusing what does not fit or is not known well enough, and their parameters."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from alula.airframes.evidence import within
from alula.airframes.schema import Airframe
from alula.core.errors import InputError

PARAMETERS = "parameters.txt"
# What sets the lag and the control authority.
VITAL = (
    "authority",
    "motor.lag",
    "motor.thrust",
    "thrust_level",
    "thrust_slope",
    "motor.torque_ratio",
    "inertia",
    "servo",
)


class Misfit(InputError):
    """A run that a target cannot take, with the options of `alula train` that make one which it can."""

    def __init__(self, reason: str, options: str) -> None:
        super().__init__(reason)
        self.options = options


class Parameter(NamedTuple):
    name: str
    value: str
    reason: str


def listing(title: str, parameters: Iterable[Parameter]) -> str:
    rows = [(f"{name} = {value}", reason) for name, value, reason in parameters]
    width = max(len(setting) for setting, _ in rows)
    return "".join([f"{title}\n", *(f"  {setting:<{width}}  # {reason}\n" for setting, reason in rows)])


def vital_unknowns(airframe: Airframe) -> dict[str, str]:
    """The vital keys that a fit left undetermined, each with the manoeuvre that would determine it."""
    if not airframe.fit:
        return {}
    fitted = {key for group in airframe.fit.uncertainty or () for key in group.keys}
    unknown = dict(airframe.fit.undetermined or {})
    if "inertia.3" in fitted and "inertia.3" not in unknown:
        unknown.pop("motor.torque_ratio", None)  # a flight shows only their ratio, which is the yaw authority
    return {key: manoeuvre for key, manoeuvre in unknown.items() if _vital(key)}


def vital_estimates(airframe: Airframe) -> list[str]:
    return list(filter(_vital, airframe.estimates or ()))


def _vital(key: str) -> bool:
    key = re.sub(r"^rotor\.\d+\.lag", "motor.lag", key)
    return any(within(key, vital) for vital in VITAL)
