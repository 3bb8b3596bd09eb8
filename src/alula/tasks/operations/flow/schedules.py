"""A schedule of flights, from a BTS download or a plain CSV."""

import re
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import model_validator

from alula.core.blocks import Block
from alula.core.errors import InputError, warn_once
from alula.core.settings import Settings
from alula.core.tables.records import Records, read_records

MOST_ROWS, MOST_CROSSINGS, LONGEST = 1_000_000, 7, 1080  # the last is a flight's minutes
UNKNOWN = -1
COLUMNS = {
    "date": ("FL_DATE", "flight date"),
    "year": (),
    "month": (),
    "day": ("day of month",),
    "carrier": ("carrier code", "OP_UNIQUE_CARRIER", "OP_CARRIER", "reporting airline", "unique carrier", "airline"),
    "flight": ("flight number", "OP_CARRIER_FL_NUM", "flight number reporting airline", "flight num", "callsign"),
    "origin": ("origin airport", "ORG_AIRPORT", "from"),
    "destination": ("destination airport", "DEST", "DEST_AIRPORT", "to"),
    "scheduled departure": ("CRS_DEP_TIME", "scheduled departure time", "sched dep time", "STD", "departure"),
    "scheduled arrival": ("CRS_ARR_TIME", "scheduled arrival time", "sched arr time", "STA", "arrival"),
    "duration": ("CRS_ELAPSED_TIME", "scheduled elapsed time", "scheduled time", "block time"),
    "sectors": (),
}
CROSSING = re.compile(r"([^\s@;,|]+) ?@ ?(\d{1,4})(?:[\s;,|]+|$)")
TEXTS = ("date", "carrier", "flight", "origin", "destination", "sectors")


class Rows(NamedTuple):
    """The first six are places in `Schedule.words`. Minutes are `UNKNOWN` where the file has none."""

    date: np.ndarray
    carrier: np.ndarray
    flight: np.ndarray
    origin: np.ndarray
    destination: np.ndarray
    sectors: np.ndarray
    departure: np.ndarray
    arrival: np.ndarray
    duration: np.ndarray
    line: np.ndarray


class Schedule(Settings):
    words: tuple[str, ...]
    table: Block

    @property
    def rows(self) -> Rows:
        return Rows(*self.table.array)

    @model_validator(mode="after")
    def _whole(self) -> Self:
        table = self.table.array
        sound = table.ndim == 2 and len(table) == len(Rows._fields) and table.size and table.dtype == np.int32
        if not sound or not 0 <= table[: len(TEXTS)].min() <= table[: len(TEXTS)].max() < len(self.words):
            raise ValueError("is damaged; give the schedule's own file with --scenario")
        return self


def crossings(sectors: str) -> list[tuple[str, int]]:
    """Each sector's name, and the minutes from departure until the flight enters it."""
    return [(name, int(minutes)) for name, minutes in CROSSING.findall(sectors)]


def read_schedule(path: Path) -> dict[str, Any]:
    if path.suffix.lower() == ".zip":
        raise InputError(f"{path}: is an archive; unpack it, and give the CSV inside")
    records = read_records(path, COLUMNS, most=MOST_ROWS)
    clocks = [key for key in ("scheduled departure", "scheduled arrival") if key in records]
    if not clocks:
        raise InputError(f"{path}: has no column of scheduled times; name one 'departure' or 'arrival', as BTS does")
    departure, arrival = (_clock(records, key) for key in ("scheduled departure", "scheduled arrival"))
    texts = {key: records.text(key, "") for key in TEXTS[1:]} | {"date": _dates(records, clocks[0])}
    for key in ("origin", "destination"):
        titled = (re.match(rf"{key} airport:.*\((\w+)\)", title, re.IGNORECASE) for title in records.titles)
        named = next((found[1] for found in titled if found), "")
        texts[key] = [code.upper() for code in records.text(key, None if key in records else named)]
    for sectors in dict.fromkeys(texts["sectors"]):
        minutes = [minutes for _, minutes in crossings(sectors)]
        if CROSSING.sub("", sectors) or len(minutes) > MOST_CROSSINGS or max(minutes, default=0) > LONGEST:
            cause = f"should be up to {MOST_CROSSINGS} sectors, each with its minutes from departure: ZNY@20 ZBW@45"
            raise records.error(texts["sectors"].index(sectors), "sectors", f"{sectors!r:.40} {cause}")
    words: dict[str, int] = {}
    places = [[words.setdefault(word, len(words)) for word in texts[key]] for key in TEXTS]
    table = np.array([*places, departure, arrival, _durations(records), records.lines], np.int32)
    return {"words": list(words), "table": Block.of(table)}


def _clock(records: Records, key: str) -> np.ndarray:
    return records.times(key, None if key in records else UNKNOWN)


def _durations(records: Records) -> np.ndarray:
    """BTS leaves a few empty or negative."""
    if any(":" in cell for cell in records.cells.get("duration", ())):
        minutes = records.times("duration", UNKNOWN)
    else:
        hours = records.unit("duration") in ("h", "hr", "hrs", "hours")
        minutes = records.numbers("duration", UNKNOWN, most=LONGEST / 60 if hours else LONGEST) * (60 if hours else 1)
        if not records.unit("duration") and 0 < minutes.max() <= LONGEST / 60:
            raise records.error(minutes.argmax(), "duration", "may be hours or minutes; add (h) or (min) to its name")
    return np.where(minutes > 0, np.round(minutes), UNKNOWN)


def _dates(records: Records, clock: str) -> list[str]:
    if "date" in records:
        return records.dates("date").astype(str).tolist()
    if "day" in records:
        limits = {"year": (1900, 2999), "month": (1, 12), "day": (1, 31)}
        year, month, day = (records.numbers(key, None, *limits[key], whole=True).astype(int) for key in limits)
        months = (12 * (year - 1970) + month - 1).astype("datetime64[M]")
        dates = months + (day - 1).astype("timedelta64[D]")
        for row in np.flatnonzero(dates.astype(months.dtype) != months):
            raise records.error(row, "day", f"{months[row]} has no day {day[row]}")
        return dates.astype(str).tolist()
    if re.search(r"\d[-/.]\d+[-/.]\d|[A-Za-z]{3}.*\d|^\d{5}", records.cells[clock][0]):
        return records.dates(clock).astype(str).tolist()
    warn_once(f"{records.source}: has no column 'date', so its flights are taken to be of one day")
    return [""] * len(records)
