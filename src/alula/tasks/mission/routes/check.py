"""Whether a route can be flown: by flying it, in strong winds from all round and with vehicles that differ."""

from __future__ import annotations

from collections.abc import Mapping
from math import ceil
from typing import Any, NamedTuple

import jax
import numpy as np
import shapely
from jax import Array, lax

from alula.core.chance import Dice
from alula.core.spatial import Vec
from alula.core.traces import stored_jit
from alula.pilots.mission.smoothing import Path
from alula.tasks.mission.maps.chart import HEADROOM, Chart
from alula.tasks.mission.routes.aircraft import Aircraft, Aloft, Build, RouteSettings
from alula.tasks.mission.routes.route import Route

FLIGHTS = 16  # every other one at the greatest mass
SECONDS = 64  # flown at a time


class Trial(NamedTuple):
    """The flights, each second until the route or a battery ends."""

    duration: float  # of the route
    arrivals: np.ndarray  # s at which each stage is done
    positions: np.ndarray  # flights, seconds, 3
    levels: np.ndarray
    misses: np.ndarray  # m from the path
    route: Route

    @property
    def worst(self) -> int:
        """The flight that leaves least in the battery."""
        return int(self.levels[:, -1].argmin())

    @property
    def tracks(self) -> Any:
        return shapely.multilinestrings(shapely.linestrings(self.positions[..., :2]))

    def figures(self, chart: Chart) -> dict[str, float]:
        """The worst of each."""
        return {
            "seconds": self.duration,
            "battery": float(self.levels.min()),
            "highest": float(self.positions[..., 2].max()),
            "path_error": float(self.misses.max()),
            "clearance": float(chart.legal.boundary.distance(self.tracks)),
        }


def fly_route(aircraft: Aircraft, route: Route, settings: RouteSettings, seed: int) -> Trial:
    path, keys = route.smoothed(aircraft.limits)[0], np.random.default_rng(seed).integers(2**32, size=(FLIGHTS, 2))
    bearings = np.linspace(0, 2 * np.pi, FLIGHTS, endpoint=False)
    winds = settings.wind * np.column_stack([np.cos(bearings), np.sin(bearings), np.zeros(FLIGHTS)])
    start, heavy, height = np.append(route.home, 0.0), np.arange(FLIGHTS) % 2.0, np.array(route.height, float)
    builds, fleet = _launch(aircraft, keys.astype(np.uint32), winds, heavy, start, height)
    duration, reels = float(path.ends[-1]), []
    for first in range(0, ceil(duration), SECONDS):
        fleet, reel = _advance(aircraft, builds, fleet, path, np.float32(first))
        reels.append(jax.device_get(reel))
        if not (reels[-1][1].min() > 0 and reels[-1][2].max() < np.inf):
            break
    positions, levels, misses = (np.concatenate(parts, 1)[:, : ceil(duration)] for parts in zip(*reels, strict=True))
    arrivals = np.asarray(path.ends)[4 * route.ends - 1]
    return Trial(duration, arrivals, np.nan_to_num(positions), np.nan_to_num(levels), misses, route)


def faults(trial: Trial, aircraft: Aircraft, chart: Chart, ceiling: float, reserve: float) -> list[str]:
    """Why the route must not be flown."""
    if (miss := trial.misses.max()) > aircraft.leeway and (trial.levels > 0).all():
        return [f"the vehicle cannot follow the route: it strays {miss:.1f} m, and {aircraft.leeway:.1f} m is allowed"]
    found, lowest, tracks = [], trial.levels.min(0), trial.tracks
    if lowest[-1] <= 0:
        found.append(f"the battery is empty after {lowest.argmin() / 60:.0f} of its {trial.duration / 60:.0f} minutes")
    elif lowest[-1] < reserve:
        found.append(f"it lands with {lowest[-1]:.0%} of the battery, and {reserve:.0%} must be left")
    if not chart.fence.covers(tracks):
        found.append("the flight leaves the fence")
    found += [f"the flight meets {name}" for name in _met(chart.barriers, tracks)]
    if (highest := trial.positions[..., 2].max()) > ceiling:
        found.append(f"the flight reaches {highest:.1f} m, above the ceiling of {ceiling:.4g} m")
    away = np.linalg.norm(trial.positions[..., :2] - trial.route.home, axis=-1) > chart.clearance
    if lowest[-1] > 0 and (sag := (trial.route.height - trial.positions[away, 2]).max(initial=0)) > HEADROOM:
        found.append(f"the flight sinks {sag:.1f} m, and has {HEADROOM:g} m over a floor or what stands below")
    return found


def _met(barriers: Mapping[str, Any], tracks: Any) -> list[str]:
    shapely.prepare(tracks)
    return [name for name, shape in barriers.items() if tracks.intersects(shape)]


@stored_jit
def _launch(aircraft: Aircraft, keys: Array, winds: Array, heavy: Array, start: Array, height: Array) -> Any:
    def launch(key: Array, wind: Array, heavy: Array) -> tuple[Build, Aloft]:
        build = aircraft.draw(dice := Dice(key), Vec(*wind), height, heavy)
        return build, aircraft.start(build, start, dice)

    return jax.vmap(launch)(keys, winds, heavy)


@stored_jit
def _advance(aircraft: Aircraft, builds: Build, fleet: Aloft, path: Path, first: Array) -> Any:
    def advance(build: Build, aloft: Aloft) -> Any:
        def second(aloft: Aloft, time: Array) -> Any:
            aloft, miss = aircraft.follow(build, aloft, path, time)
            return aloft, (aloft.position, aloft.level, miss)

        return lax.scan(second, aloft, first + np.arange(SECONDS))

    return jax.vmap(advance)(builds, fleet)
