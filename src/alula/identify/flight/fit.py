"""Fitting an airframe to flight logs, from the files to the result."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.polynomial import Polynomial

from alula.airframes.schema import GRAVITY, Airframe
from alula.core.errors import InputError
from alula.identify.columns import ColumnMap
from alula.identify.fit import Fit, Series
from alula.identify.flight.candidates import Candidates
from alula.identify.flight.estimation import estimate, without
from alula.identify.flight.excitation import unseen
from alula.identify.flight.findings import Findings
from alula.identify.flight.objective import HISTORY, Objective
from alula.identify.flight.prediction import Conditions
from alula.identify.flight.reading import FlightSettings, read_flight
from alula.identify.flight.start import in_signal_of, start_from, with_curves
from alula.identify.flight.unknowns import mean_curve, unknowns_of
from alula.identify.flight.validation import QUANTITIES, mean_errors, plots
from alula.identify.flight.windows import HORIZON, Flown

__all__ = ["FlightSettings", "fit_flight"]

SHORTEST = 3.0  # s of flight
PLOTTED, LEFT_OUT = 20.0, 0.25  # s, and the share of a log, at most


def fit_flight(
    logs: Sequence[Path],
    prior: Airframe,
    columns: ColumnMap | None = None,
    validate: Sequence[Path] = (),
    settings: FlightSettings | None = None,
) -> Fit:
    """The airframe that best predicts the logs. Its mass and rotor positions are taken from `prior` as measured."""
    read = [
        read_flight(path, prior, columns or ColumnMap(), settings or FlightSettings()) for path in (*logs, *validate)
    ]
    start, voltage_effect, notes = start_from(prior, read[: len(logs)])
    read = [in_signal_of(start, flight) for flight in read]
    flights, others = read[: len(logs)], read[len(logs) :]
    seconds = sum(len(flight.starts(HISTORY)) * flight.log.position.period for flight in flights)
    if seconds < SHORTEST:
        raise InputError(f"{logs[0]}: {seconds:.1f} s of flight without gaps is too little; a fit needs {SHORTEST:g} s")

    throttles = np.concatenate([flight.in_flight(flight.log.throttles) for flight in flights])
    usual = float(np.clip(np.median(throttles.mean(axis=1)), 0.05, 0.95))
    start = _hovering_at(start, usual)
    winds = [number for number, flight in enumerate(flights, start=1) if flight.log.outdoors]
    busiest = float(np.median(throttles, axis=0).max())
    candidates = Candidates(start, usual, unknowns_of(start, usual, busiest, voltage_effect, winds))
    objective = Objective(flights, candidates)
    hidden = candidates.among(unseen(flights))
    fitted = estimate(objective, _first_guess(candidates, flights, hidden), hidden)

    findings = Findings(objective, fitted)
    airframe = findings.airframe(tuple(np.quantile(throttles, [0.005, 0.995]).tolist()), str(logs[0]))
    if others:
        conditions, starts = (
            Conditions.of(candidates.airframe(candidates.values(findings.as_written(fitted.point))), {}, others),
            [flight.starts() for flight in others],
        )
        errors = mean_errors(conditions, others, starts)
        series = plots(conditions[0], others[0], starts[0][starts[0] < starts[0][0] + PLOTTED])
    else:
        errors, series = _left_out(objective, findings)
    figures = {"Flight fitted, s": seconds}
    for name, unit in QUANTITIES.items():
        figures[f"{name.capitalize()} error after {HORIZON} s, {unit}"] = errors["model"][name]
        figures[f"{name.capitalize()} error if held constant, {unit}"] = errors["hold"][name]
    return Fit(
        kind="flight",
        logs=tuple(map(str, logs)),
        airframe=airframe,
        parameters=findings.parameters(),
        undetermined=findings.undetermined,
        series=series,
        figures=figures,
        validation=errors if others else None,
        notes=[*(note for flight in read for note in flight.log.notes), *notes, *findings.notes(airframe)],
    )


def _hovering_at(start: Airframe, throttle: float) -> Airframe:
    """A curve that lifts far more or less than the weight at this throttle is no guide to its own shape there."""
    curve, weight = mean_curve(start), start.mass * GRAVITY / len(start.rotor)
    if 0.2 < curve(throttle) / weight < 5 and 0.4 < curve.deriv()(throttle) * throttle / curve(throttle) < 4:
        return start
    return with_curves(
        start, [Polynomial([0, 0, sum(r.thrust or ()) / curve(1) * weight / throttle**2]) for r in start.rotors]
    )


def _first_guess(candidates: Candidates, flights: Sequence[Flown], hidden: np.ndarray) -> np.ndarray:
    start, guess = candidates.start, dict(zip(candidates.unknowns, candidates.origin, strict=True))
    guess["thrust_level"] = np.log(start.mass * GRAVITY / len(start.rotor))
    if joints := [flight.log.joints for flight in flights if flight.log.joints and flight.log.joint_targets]:
        fastest = max(np.quantile(np.abs(angles.derivative().values), 0.99) for angles in joints)
        guess["servo.rate_limit"] = np.log(max(fastest, 0.1))  # a limit that is never reached has no gradient
    return np.where(hidden, candidates.origin, list(guess.values()))


def _left_out(objective: Objective, findings: Findings) -> tuple[dict[str, dict[str, float]], list[Series]]:
    """Errors and plots of a stretch of the longest log, as predicted by a second fit that is made without it."""
    longest = int(np.argmax([len(starts) for starts in objective.starts]))
    flight = objective.flights[longest]
    starts = flight.starts(HISTORY)
    count = min(round(LEFT_OUT * len(starts)), round(PLOTTED / flight.log.position.period))
    stretch = starts[len(starts) // 2 :][: max(count, 1)]
    overlaps = [
        (index == longest) & (stretch[0] - HORIZON < times) & (times < stretch[-1] + HORIZON)
        for index, times in enumerate(objective.starts)
    ]
    point = without(objective, findings.fitted, np.concatenate(overlaps))
    conditions = objective.conditions(findings.as_written(point))[longest]
    return mean_errors([conditions], [flight], [stretch]), plots(conditions, flight, stretch)
