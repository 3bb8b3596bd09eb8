"""A timetable in periods of a quarter of an hour, as arrays of one shape for every day."""

from typing import Any, NamedTuple

import numpy as np

from alula.tasks.operations.flow.timetables import Timetable

PERIOD, HOUR = 15, 4  # minutes in a period, and periods in an hour
PERIODS = 48 * HOUR  # by when every flight must have landed
LEADS = 6 * HOUR + 1  # the periods ahead that are planned, from now. A flight from further away is never held
NEVER = 10_000


class Day(NamedTuple):
    """Crossings are in the order of their resources, then of their scheduled times. The last is of no flight."""

    departure: Any  # of each flight; `NEVER` for padding
    carrier: Any
    route: Any  # each flight's crossings, in the order flown
    flight: Any  # of each crossing
    resource: Any
    offset: Any  # periods from departure; negative for padding
    opening: Any  # the first crossing of its resource
    by_cohort: Any  # the crossings in the order of their cohorts: those of one resource and offset
    place: Any  # each crossing's place in that order
    leader: Any  # that of its cohort's first


def days_of(timetable: Timetable) -> Day:
    """Each leaf has a row for each day."""
    flights, crossings = by_day(timetable.day), by_day(timetable.day[timetable.flight])
    shape = max(map(len, flights)), max(map(len, crossings)) + 1, np.bincount(timetable.flight).max()
    days = [_day(timetable, *pair, *shape) for pair in zip(flights, crossings, strict=True)]
    return Day(*(np.array(leaves, np.int32) for leaves in zip(*days, strict=True)))


def by_day(day: np.ndarray) -> list[np.ndarray]:
    return np.split(np.argsort(day, kind="stable"), np.bincount(day).cumsum()[:-1])


def peaks(timetable: Timetable) -> np.ndarray:
    """Of each resource: the flights in a day's busiest hour, on average over the days on which it is used."""
    counts = np.zeros((len(timetable.dates), len(timetable.resources), PERIODS // HOUR))
    hour = (timetable.departure[timetable.flight] + timetable.minutes) // 60
    np.add.at(counts, (timetable.day[timetable.flight], timetable.resource, hour), 1)
    return counts.max(-1).sum(0) / np.maximum(counts.any(-1).sum(0), 1)


def _day(timetable: Timetable, flights: np.ndarray, crossings: np.ndarray, size: int, width: int, legs: int) -> Day:
    leaves, flight = timetable.departure[flights], np.searchsorted(flights, timetable.flight[crossings])
    resource, due = timetable.resource[crossings], leaves[flight] + timetable.minutes[crossings]
    flight, resource, due = (values[np.lexsort((due, resource))] for values in (flight, resource, due))
    flown = np.lexsort((due, flight))
    route, leg = np.full((size, legs), width - 1), np.arange(len(flown)) - np.searchsorted(flight[flown], flight[flown])
    route[flight[flown], leg] = flown

    def padded(values: np.ndarray, length: int, filler: int) -> np.ndarray:
        return np.pad(values, (0, length - len(values)), constant_values=filler)

    offset, steps = padded(due // PERIOD - leaves[flight] // PERIOD, width, 0), np.arange(1, legs + 1)
    offset[route] = np.maximum.accumulate(np.maximum(offset[route] - steps, 0), 1) + steps  # a period or more apart
    offset[len(flight) :] = -NEVER
    resource = padded(resource, width, len(timetable.resources) - 1)
    cohort = resource * 4 * NEVER + offset
    by_cohort = np.argsort(cohort, kind="stable")
    return Day(
        padded(leaves // PERIOD, size, NEVER),
        padded(timetable.carrier[flights], size, 0),
        route,
        padded(flight, width, 0),
        resource,
        offset,
        np.searchsorted(resource, resource),
        by_cohort,
        np.argsort(by_cohort),
        np.searchsorted(cohort[by_cohort], cohort),
    )
