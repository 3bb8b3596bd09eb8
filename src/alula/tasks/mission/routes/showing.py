"""Routes and their trials as tables, as JSON, and as the data of a replay from above."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from shapely import Geometry

from alula.tasks.mission.maps.grid import length
from alula.tasks.mission.maps.site import Site
from alula.tasks.mission.routes.check import FLIGHTS, Trial
from alula.tasks.mission.routes.route import Route

FIGURES = {
    "seconds": ("Time in the air, s", ".0f"),
    "battery": ("Battery left", ".0%"),
    "highest": ("Greatest height, m", ".1f"),
    "path_error": ("Furthest from the path, m", ".1f"),
    "clearance": ("Nearest to the fence or an obstacle, m", ".1f"),
}


def stages(route: Route, trial: Trial) -> list[dict[str, Any]]:
    """The battery is the worst flight's."""
    last, found = route.home, []
    for stage, done in zip(route.stages, trial.arrivals, strict=True):
        points = np.vstack([last, stage.way, stage.work])
        level = trial.levels[:, min(int(done), trial.levels.shape[1] - 1)].min()
        figures = {
            "metres": round(length(points), 1),
            "seconds": round(float(done), 1),
            "battery": round(float(level), 3),
        }
        found.append({"action": stage.action, "place": stage.place, **figures})
        last = points[-1]
    return found


def stage_rows(title: str, rows: list[dict[str, Any]]) -> list[list[str]]:
    cells = (
        [f"{row['action']} {row['place']}", f"{row['metres']:,.0f}", clock(row["seconds"]), f"{row['battery']:.0%}"]
        for row in rows
    )
    return [[title, "Metres", "Done at", "Battery"], *cells]


def trial_rows(figures: Sequence[dict[str, float]]) -> list[list[str]]:
    """A column for each flight of a plan."""
    header = [f"The worst of {FLIGHTS} simulations", *(f"Flight {number + 1}" for number in range(len(figures)))]
    return [
        header,
        *([label, *(format(each[key], form) for each in figures)] for key, (label, form) in FIGURES.items()),
    ]


def clock(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(round(seconds), 60))


def trail(trial: Trial, begins: float = 0.0) -> np.ndarray:
    """The worst flight, as rows of time, east, north, height and battery."""
    levels = trial.levels[trial.worst]
    return np.column_stack([begins + 1 + np.arange(len(levels)), trial.positions[trial.worst], levels])


def replay(site: Site, marks: np.ndarray, hazards: np.ndarray, note: str = "") -> dict[str, Any]:
    """For each mark of a trail, `hazards` has the east, north and radius of each."""
    places = [
        {
            "name": place.name,
            "no_fly": place.no_fly,
            "at": _short(site.shape(place.shape).representative_point().coords[0]),
            "outlines": _outlines(site.shape(place.shape)),
        }
        for place in site.places
    ]
    fence = _outlines(site.shape(site.fence))
    return {"fence": fence, "places": places, "trail": _short(marks, 3), "hazards": _short(hazards), "note": note}


def _outlines(shape: Geometry) -> list[Any]:
    lines = shapely.get_parts(shape.boundary if shape.geom_type.endswith("Polygon") else shape)
    return [_short(shapely.get_coordinates(line).T) for line in lines]


def _short(values: Any, decimals: int = 1) -> list[Any]:
    return np.asarray(values, float).round(decimals).tolist()
