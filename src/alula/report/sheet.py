"""A result as text, for the terminal and the page alike."""

from collections.abc import Mapping, Sequence
from math import degrees, isfinite
from typing import Any, NamedTuple

from alula.assess.flights import Track
from alula.assess.scores import Film
from alula.tasks.judged import Chart

Rows = list[list[str]]  # the first is the header

# For each unit, its worth in SI units and how many decimals are shown.
UNITS = {"cm": (100, 2), "°": (degrees(1), 2), "%": (100, 1), "µs": (1e6, 1), "kB": (1e-3, 1), "": (1, 0)}


class Section(NamedTuple):
    title: str
    note: str
    tables: list[Rows]


class Sheet(NamedTuple):
    sections: list[Section]
    verdict: str = ""
    passed: bool = True
    warnings: Sequence[str] = ()
    tracks: Mapping[str, Mapping[str, Track]] = {}  # by pilot and case
    films: Mapping[str, Mapping[int, Film]] = {}  # by pilot and episode
    routes: Mapping[str, dict[str, Any]] = {}  # flights over a site, to replay from above
    charts: Sequence[Chart] = ()


def number(value: float | None, unit: str) -> str:
    """An SI value in this unit. A dash stands for one that there is not."""
    scale, decimals = UNITS.get(unit, (1, 3))
    return "–" if value is None or not isfinite(value) else f"{value * scale:,.{decimals}f}"  # noqa: RUF001


def figure_rows(corner: str, figures: Mapping[str, tuple[str, str]], pilots: Mapping[str, Mapping[str, float]]) -> Rows:
    """A column for each pilot, and a row for each figure that any has. `figures` gives each key's label and unit."""
    rows = (
        [f"{label}, {unit}" if unit else label, *(number(each.get(key), unit) for each in pilots.values())]
        for key, (label, unit) in figures.items()
        if any(key in each for each in pilots.values())
    )
    return [[corner, *pilots], *rows]
