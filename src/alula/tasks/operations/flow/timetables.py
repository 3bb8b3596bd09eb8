"""The flights that the airport and the sectors regulate, on one clock: from a schedule, or generated."""

from typing import NamedTuple

import numpy as np

from alula.core.errors import InputError, suggest
from alula.core.tables.dates import DAY
from alula.tasks.operations.flow.schedules import LONGEST, UNKNOWN, Rows, Schedule, crossings
from alula.tasks.operations.flow.settings import MOST_DAYS, MOST_FLIGHTS, MOST_SECTORS, FlowSettings

TAXI = 15  # min from the gate to the runway
DAWN = 240  # min: a landing before this belongs to the evening before
GENERATED_DAYS = 64
# A busy hub's arrivals in each hour from 06:00, over those of its busiest.
PROFILE = np.array([0.5, 0.85, 1, 0.95, 0.9, 0.9, 0.95, 1, 0.95, 0.95, 1, 1, 1, 0.95, 0.9, 0.8, 0.5])


class Timetable(NamedTuple):
    """A resource is the airport, which is the first, or a sector. A crossing is one flight's use of one."""

    dates: list[str]
    carriers: list[str]
    resources: list[str]
    day: np.ndarray  # of each flight
    carrier: np.ndarray
    departure: np.ndarray  # min
    flight: np.ndarray  # of each crossing
    resource: np.ndarray
    minutes: np.ndarray  # from departure
    rows: np.ndarray | None = None  # each flight's place in the schedule
    warnings: tuple[str, ...] = ()
    eve: np.ndarray | int = 0  # min before midnight at which an overnight flight leaves; its `departure` is then 0


def generated(settings: FlowSettings, seed: int) -> Timetable:
    """Carriers are the smaller, and fly the shorter routes, the later they come in the alphabet."""
    rng, count = np.random.default_rng(seed), GENERATED_DAYS * settings.flights
    share = (np.arange(settings.flights) + 0.5) / settings.flights
    hour = 6 + np.searchsorted(PROFILE.cumsum() / PROFILE.sum(), share)
    arrival = 60 * np.tile(hour, GENERATED_DAYS) + rng.integers(60, size=count)
    sizes = 1 / np.arange(2, settings.carriers + 2)
    carrier = rng.choice(settings.carriers, count, p=sizes / sizes.sum())
    median = np.linspace(150, 90, settings.carriers)[carrier]
    duration = np.clip(median * rng.lognormal(0, 0.5, count), 45, 345).astype(int)
    legs = [(np.arange(count), np.zeros(count, int), duration)]
    if settings.sectors:
        inner = -(-settings.sectors // 2)
        sector, far = rng.integers(inner, size=count), np.flatnonzero(duration >= 90)
        legs.append((np.arange(count), 1 + sector, duration - 30))
        if outer := settings.sectors - inner:
            legs.append((far, 1 + inner + (sector[far] + rng.integers(2, size=len(far))) % outer, duration[far] - 60))
    flight, resource, minutes = map(np.concatenate, zip(*legs, strict=True))
    return Timetable(
        [f"day {day + 1}" for day in range(GENERATED_DAYS)],
        [f"carrier {number + 1}" for number in range(settings.carriers)],
        ["the airport", *(f"S{number + 1}" for number in range(settings.sectors))],
        np.arange(count) // settings.flights,
        carrier,
        arrival - duration,
        flight,
        resource,
        minutes,
    )


def scheduled(schedule: Schedule, wanted: str | None) -> Timetable:
    rows, words = schedule.rows, np.array(schedule.words, object)
    airport, inbound = _airport(rows, schedule.words, wanted)
    there = (rows.destination if inbound else rows.origin) == airport
    kept = np.flatnonzero(there | (words[rows.sectors] != ""))
    warnings, name = [], words[airport] or "the airport"
    if left := len(there) - len(kept):
        way = "arrive at" if inbound else "leave from"
        warnings.append(f"{left:,} of {len(there):,} flights are left out: they do not {way} {name} or cross a sector.")
    rows, there = Rows(*(column[kept] for column in rows)), there[kept]
    departure, minutes = rows.departure, np.full(len(kept), TAXI)
    if inbound:
        inferred = there & (rows.duration == UNKNOWN) & (departure != UNKNOWN)
        minutes = np.where(inferred, (rows.arrival - departure) % DAY, rows.duration)
        _refuse(rows, there & ((minutes <= 0) | (minutes > LONGEST)), "needs its minutes in a column 'duration'")
        departure = np.where(there & ~inferred, (rows.arrival - minutes) % DAY, departure)
        if inferred.any():
            warnings.append(f"{inferred.sum():,} flights have no duration, so both their times are read on one clock.")
    else:
        warnings.append(f"These are departures from {name}: the limit is its runway's, and holding is queuing for it.")
    _refuse(rows, departure == UNKNOWN, "needs a scheduled departure")

    overnight = inbound & there & (departure + minutes >= DAY + DAWN)
    departure, eve = np.where(overnight, 0, departure), np.where(overnight, DAY - departure, 0)
    if overnight.any():
        warnings.append(
            f"{overnight.sum():,} overnight flights are taken to land on the morning of their date, "
            "and to leave the evening before."
        )

    resources, legs = {name: 0}, [(flight, 0, minutes[flight] - eve[flight]) for flight in np.flatnonzero(there)]
    routes = {place: crossings(words[place]) for place in np.unique(rows.sectors)}
    for flight in np.flatnonzero(words[rows.sectors] != ""):
        entries = ((it, after - eve[flight]) for it, after in routes[rows.sectors[flight]])
        legs += [(flight, resources.setdefault(it, len(resources)), after) for it, after in entries if after >= 0]
    if inbound:
        last = np.array([max((after for _, after in routes[place]), default=0) for place in rows.sectors])
        _refuse(rows, there & (last >= minutes), "enters a sector after it has landed")
    (dates, day), (carriers, carrier) = (_named(words, column) for column in (rows.date, rows.carrier))
    for count, most, what in (
        (len(dates), MOST_DAYS, "dates"),
        (np.bincount(day).max(), MOST_FLIGHTS, "flights on one date"),
        (len(resources) - 1, MOST_SECTORS, "sectors"),
    ):
        if count > most:
            raise InputError(f"the schedule has {count:,} {what}, and the limit is {most:,}; split it")
    flight, resource, minutes = np.array(legs).T
    return Timetable(
        dates, carriers, list(resources), day, carrier, departure, flight, resource, minutes, kept, tuple(warnings), eve
    )


def _airport(rows: Rows, words: tuple[str, ...], wanted: str | None) -> tuple[int, bool]:
    """Its place among the words, and whether its arrivals are regulated. A list of its departures has few of those."""
    arriving, leaving = (np.bincount(column, minlength=len(words)) for column in (rows.destination, rows.origin))
    arriving *= (rows.arrival != UNKNOWN).any()
    if wanted:
        known = {words[place]: int(place) for place in np.flatnonzero(arriving + leaving) if words[place]}
        if wanted.upper() not in known:
            raise InputError(f"task.airport: the schedule has no flight at '{wanted}'; {suggest(wanted, known)}")
        return known[wanted.upper()], bool(arriving[known[wanted.upper()]])
    outbound = leaving.max() == len(rows.origin) > arriving.max() and words[leaving.argmax()]
    return (int(leaving.argmax()), False) if outbound or not arriving.any() else (int(arriving.argmax()), True)


def _named(words: np.ndarray, places: np.ndarray) -> tuple[list[str], np.ndarray]:
    used, index = np.unique(places, return_inverse=True)
    order = np.argsort(words[used])
    return words[used[order]].tolist(), np.argsort(order)[index]


def _refuse(rows: Rows, faulty: np.ndarray, cause: str) -> None:
    if faulty.any():
        raise InputError(f"the schedule's row {rows.line[faulty.argmax()]}: this flight {cause}")
