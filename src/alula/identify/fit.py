"""What every kind of fit returns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from alula.airframes.evidence import Evidence, Uncertainty, within
from alula.airframes.schema import Airframe
from alula.airframes.writing import unit_of

DEVIATIONS_90 = 1.645  # each way, for 90% of a normal distribution
CURVE = ("thrust_level", "thrust_slope", "thrust_idle")  # a flight fit's terms for motor.thrust


class Parameter(NamedTuple):
    """A fitted value, with its 90% interval."""

    value: float
    low: float
    high: float
    unit: str = ""

    @staticmethod
    def of(key: str, value: float, deviation: float, unit: str | None = None) -> Parameter:
        value, reach = float(value), DEVIATIONS_90 * float(deviation)
        return Parameter(value, value - reach, value + reach, unit_of(key) if unit is None else unit)


class Series(NamedTuple):
    """Predicted against measured, for one plot. A NaN breaks a line."""

    title: str
    unit: str
    x: np.ndarray
    measured: np.ndarray
    predicted: np.ndarray
    x_label: str = "Time, s"
    held_out: bool = True  # whether the fit that predicts these data was made without them
    scatter: bool = False  # points, where there is no order to draw a line in


@dataclass(frozen=True)
class Fit:
    kind: str  # "flight", "thrust stand" or "servo"
    logs: tuple[str, ...]
    airframe: Airframe  # the prior, with the fitted values and their `[fit]` table
    parameters: Mapping[str, Parameter]  # by the airframe's dotted keys, where it has one
    undetermined: Mapping[str, str] = field(default_factory=dict)  # each key's missing manoeuvre
    series: Sequence[Series] = ()
    figures: Mapping[str, float] = field(default_factory=dict)  # of the fit's quality, by a label with its unit
    validation: Mapping[str, Mapping[str, float]] | None = None  # errors on the --validate logs: model, hold
    notes: Sequence[str] = ()  # sentences for the user: what was assumed, left out or converted

    def to_json(self) -> dict[str, Any]:
        summary = {
            "kind": self.kind,
            "logs": list(self.logs),
            "parameters": {key: parameter._asdict() for key, parameter in self.parameters.items()},
            "undetermined": dict(self.undetermined),
            "figures": dict(self.figures),
            "notes": list(self.notes),
        }
        return summary | ({"validation": self.validation} if self.validation else {})


def with_evidence(
    airframe: Airframe,
    keys: Sequence[str],
    covariance: np.ndarray,
    undetermined: Mapping[str, str] | None = None,
    throttles: tuple[float, float] | None = None,
) -> Airframe:
    """Record that `keys` were fitted together, and that `undetermined` could not be.

    The keys are estimates no longer, and what earlier fits said of them goes. A key that an earlier fit determined
    stays determined.
    """
    estimates = airframe.estimates or ()
    airframe = without_evidence(airframe, keys)
    earlier = airframe.fit or Evidence()
    groups = earlier.uncertainty or ()
    known = [key for group in groups for key in group.keys]
    unknown = (earlier.undetermined or {}) | {
        key: manoeuvre for key, manoeuvre in (undetermined or {}).items() if not _overlaps(key, known)
    }
    if keys:
        groups += (Uncertainty.of(list(keys), covariance),)
    evidence = Evidence(
        throttles=throttles or earlier.throttles, undetermined=unknown or None, uncertainty=groups or None
    )
    estimates = tuple(key for key in estimates if not _overlaps(key, keys) or _overlaps(key, list(unknown)))
    return airframe.model_copy(update={"fit": evidence, "estimates": estimates or None})


def without_evidence(airframe: Airframe, keys: Sequence[str]) -> Airframe:
    """With nothing said of how well `keys` are known, because their values are being replaced."""
    keys = [*keys, *CURVE] if "motor.thrust" in keys else keys
    estimates = tuple(key for key in airframe.estimates or () if not any(within(key, whole) for whole in keys))
    evidence = airframe.fit
    if evidence:
        groups = []
        for group in evidence.uncertainty or ():
            if kept := [index for index, key in enumerate(group.keys) if not _overlaps(key, keys)]:
                groups.append(Uncertainty.of([group.keys[index] for index in kept], group.covariance[kept][:, kept]))
        unknown = {key: how for key, how in (evidence.undetermined or {}).items() if not _overlaps(key, keys)}
        evidence = Evidence(
            throttles=evidence.throttles, undetermined=unknown or None, uncertainty=tuple(groups) or None
        )
    return airframe.model_copy(update={"fit": evidence, "estimates": estimates or None})


def _overlaps(key: str, others: Sequence[str]) -> bool:
    return any(within(key, other) or within(other, key) for other in others)
