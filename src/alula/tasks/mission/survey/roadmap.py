"""A graph of straight, clear lines over a site, on which routes are planned again as hazards spread."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse.csgraph import shortest_path

from alula.core.batch import tabled
from alula.tasks.mission.maps.chart import Chart

STRETCH = 1.03  # the most that a route on the graph may exceed the shortest on the grid
DETOURS = 12  # nodes, at least, that are there only for going round hazards
MOST_NODES = 400
FAR = 1e6  # m: there is no way


class Roadmap(NamedTuple):
    """The first nodes are the stops: home, then each site. In an atlas, each leaf has a row for each map."""

    points: Any
    clear: Any  # 1 where a line joins two nodes
    between: Any  # m by the shortest route, between stops


def atlas(charts: Sequence[Chart], stops: Sequence[np.ndarray]) -> tuple[Roadmap, int]:
    """The roadmaps, and how many lines a route may need."""
    corners = list(map(_corners, charts, stops))
    count = max(map(len, corners)) + DETOURS
    maps, hops = zip(
        *(_joined(*each, count) for each in zip(charts, corners, map(len, stops), strict=True)), strict=True
    )
    return tabled(*maps), max(hops) + 2


def _corners(chart: Chart, stops: np.ndarray) -> np.ndarray:
    """The stops, and the corners of A*'s paths between those of them that the graph so far joins worst."""
    points, count = stops, len(stops)
    entries = [chart.entry(stop) for stop in stops]
    entered, least = [index for index, cell in enumerate(entries) if cell], np.full((count, count), FAR)
    if entered:
        least[np.ix_(entered, entered)] = (chart.grid.lengths(list(filter(None, entries))) + 2) * chart.cell
    lines = _lines(chart, points, points)
    while len(points) < MOST_NODES:
        stretch = np.minimum(shortest_path(lines, "D", indices=range(count))[:, :count], FAR) / least
        first, second = np.unravel_index(stretch.argmax(), stretch.shape)
        if stretch[first, second] <= STRETCH:
            break
        least[first, second] = least[second, first] = FAR
        if (path := chart.path(stops[first], stops[second])) is not None and len(path) > 2:
            points = np.vstack([points, path[1:-1]])
            new = _lines(chart, path[1:-1], points)
            lines = np.vstack([np.hstack([lines, new[:, : len(lines)].T]), new])
    return points


def _joined(chart: Chart, points: np.ndarray, stops: int, count: int) -> tuple[Roadmap, int]:
    """Filled up to `count` nodes, each as far as can be from those before."""
    spots = chart.open_points if len(chart.open_points) else points
    gaps = np.min([np.hypot(*(spots - point).T) for point in points], axis=0)
    while len(points) < count:
        points = np.vstack([points, spots[gaps.argmax()]])
        gaps = np.minimum(gaps, np.hypot(*(spots - points[-1]).T))
    lines = _lines(chart, points, points)
    lengths, parents = shortest_path(lines, "D", indices=range(stops), return_predecessors=True)
    nodes, hops = parents[:, :stops], 0
    while (nodes >= 0).any():
        nodes, hops = np.where(nodes >= 0, np.take_along_axis(parents, np.maximum(nodes, 0), 1), -1), hops + 1
    return Roadmap(points, lines > 0, np.minimum(lengths[:, :stops], FAR)), hops


def _lines(chart: Chart, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The length of each that is clear, and 0 for the others."""
    lengths = np.linalg.norm(starts[:, None] - ends, axis=-1)
    return np.where((lengths == 0) | chart.sees(starts[:, None], ends), lengths + 1e-6, 0.0)
