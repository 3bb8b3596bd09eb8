"""What is flown for each step of an order: a ring round a place, lanes over it, or a point."""

import numpy as np
import shapely
from shapely import Geometry, affinity

from alula.tasks.mission.maps.chart import Chart
from alula.tasks.mission.maps.site import polygons
from alula.tasks.mission.orders.order import Infeasible, Step, Unclear
from alula.tasks.mission.routes.route import Stage

SIDES = 4  # in each quarter of a ring
COVERED = 0.9  # the least share of an area that a map must take in
MOST_LANES = 1000


def stage(step: Step, shape: Geometry, start: np.ndarray, chart: Chart, standoff: float, spacing: float) -> Stage:
    """Every line of it keeps the chart's clearance."""
    if not chart.fence.buffer(chart.clearance).covers(shape) or not chart.fence.intersects(shape):
        raise Infeasible(f"'{step.place}' {chart.hindrance(shape)}")
    if step.action == "inspect":
        points = _ring(step.place, shape, start, chart, standoff)
    elif step.action == "map":
        points = _lanes(step.place, shape, start, chart, spacing)
    elif (station := chart.station(shape)) is not None:
        points = station[None]
    else:
        raise Infeasible(f"'{step.place}' {chart.hindrance(shape)}")
    ways = []
    for before, after in zip([start, *points], points, strict=False):
        if (way := chart.path(before, after)) is None:
            raise Infeasible(f"there is no way to '{step.place}' that keeps {chart.clearance:g} m clear of everything")
        ways.append(way[1:])
    return Stage(step.action, step.place, ways[0], np.vstack([np.zeros((0, 2)), *ways[1:]]), step.seconds)


def _ring(name: str, shape: Geometry, start: np.ndarray, chart: Chart, standoff: float) -> np.ndarray:
    """From its point nearest the start, and round whatever else stands beside the place."""
    ring = shapely.convex_hull(shape) if shape.geom_type.startswith(("Multi", "Geometry")) else shape
    ring = ring.buffer(standoff, quad_segs=SIDES).exterior.simplify(standoff / 100)
    if not chart.holds(ring):
        if ring.intersection(chart.safe).length < ring.length / 2:
            raise Infeasible(f"the ring round '{name}' {chart.hindrance(ring)}")
        ring = max(polygons(shapely.Polygon(ring).intersection(chart.safe)), key=shapely.area).exterior
    points = np.array(ring.coords)[:-1]
    points = np.roll(points, -np.hypot(*(points - start).T).argmin(), axis=0)
    return np.vstack([points, points[0]])


def _lanes(name: str, shape: Geometry, start: np.ndarray, chart: Chart, spacing: float) -> np.ndarray:
    """To and fro along the area's longest side, from the corner nearest the start."""
    if not shape.area:
        raise Unclear(f"'{name}' is not an area, so it can be inspected or visited, but not mapped")
    area = shape.intersection(chart.safe)
    if shape.intersection(area.buffer(max(spacing, chart.clearance))).area < COVERED * shape.area:
        raise Infeasible(f"'{name}' {chart.hindrance(shape)}")
    sides = np.diff(shapely.get_coordinates(shapely.oriented_envelope(shape)), axis=0)
    angle = np.degrees(np.arctan2(*max(sides, key=lambda side: side @ side)[::-1]))
    area = affinity.rotate(area, -angle, (0, 0))
    west, south, east, north = area.bounds
    if (count := int(np.ceil((north - south) / spacing))) > MOST_LANES:
        raise Infeasible(f"mapping '{name}' from this height takes {count:,} lanes")
    lanes = []
    for y in south + (np.arange(count) + 0.5) * (north - south) / count:
        lane = affinity.rotate(area.intersection(shapely.LineString([(west, y), (east, y)])), angle, (0, 0))
        ends = shapely.get_coordinates(lane)
        lanes.append(ends[np.argsort(ends @ [np.cos(np.radians(angle)), np.sin(np.radians(angle))])])
    sweeps = [
        np.vstack([lane[:: first * (-1) ** index] for index, lane in enumerate(lanes[::order])])
        for order in (1, -1)
        for first in (1, -1)
    ]
    return min(sweeps, key=lambda points: np.hypot(*(points[0] - start)))
