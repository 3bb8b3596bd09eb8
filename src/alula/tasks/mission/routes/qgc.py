"""A route as a QGroundControl `.plan`, with the fence."""

import json
from collections.abc import Iterator
from enum import IntEnum
from typing import Any

import numpy as np
import shapely

from alula.core.errors import InputError
from alula.pilots.mission.smoothing import Limits
from alula.tasks.mission.maps.chart import Chart
from alula.tasks.mission.maps.site import Point, Site, polygons, to_degrees
from alula.tasks.mission.routes.route import Route

NO_FRAME, ABOVE_HOME = 2, 3  # of MAV_FRAME
RELATIVE = 1  # of QGroundControl's altitude modes
PX4, QUADROTOR = 12, 2  # of MAV_AUTOPILOT and MAV_TYPE; the items suit any multirotor
GROUND_SPEED = 1
APART = 0.1  # m: PX4 refuses waypoints that all but coincide
ROUGHNESS = 0.1  # of the clearance, by which the fence's outline is simplified


class Command(IntEnum):
    """Of MAV_CMD."""

    WAYPOINT = 16
    LAND = 21
    TAKEOFF = 22
    SPEED = 178
    LOOK_AT = 195
    LOOK_AHEAD = 197
    PHOTOGRAPH_EVERY = 206


Item = tuple[Command, list[float | None], np.ndarray | None]  # with four parameters, and where it is


def origin_of(site: Site) -> Point:
    if site.origin is None:
        raise InputError(
            "a .plan needs to know where on Earth the map lies; give its south-west corner, "
            "as in --set 'scenario.origin=[52.5, 13.4]'"
        )
    return site.origin


def to_plan(route: Route, limits: Limits, chart: Chart, origin: Point) -> str:
    def degrees(metres: Any) -> list[Any]:
        return to_degrees(np.asarray(metres, float), origin).round(8).tolist()

    items = []
    for number, (command, params, place) in enumerate(_items(route, limits), 1):
        item = {"type": "SimpleItem", "autoContinue": True, "command": int(command), "doJumpId": number}
        if place is None:
            items.append(item | {"frame": NO_FRAME, "params": [*params, 0, 0, 0]})
        else:
            height = round(float(place[2]), 2)
            altitude = {"Altitude": height, "AltitudeMode": RELATIVE, "AMSLAltAboveTerrain": None}
            items.append(item | {"frame": ABOVE_HOME, "params": [*params, *degrees(place[:2]), height]} | altitude)
    mission = {
        "version": 2,
        "firmwareType": PX4,
        "vehicleType": QUADROTOR,
        "globalPlanAltitudeMode": RELATIVE,
        "cruiseSpeed": route.speed,
        "hoverSpeed": route.speed,
        "plannedHomePosition": [*degrees(route.home), 0],
        "items": items,
    }
    # QGroundControl's guide says that a polygon's version is 2, but it loads only 1.
    fence = [
        {"version": 1, "inclusion": inside, "polygon": degrees(ring)} for inside, ring in _fence(chart, route.home)
    ]
    plan = {
        "fileType": "Plan",
        "version": 1,
        "groundStation": "Alula",
        "mission": mission,
        "geoFence": {"version": 2, "circles": [], "polygons": fence},
        "rallyPoints": {"version": 2, "points": []},
    }
    return json.dumps(plan, indent=2, allow_nan=False) + "\n"


def _items(route: Route, limits: Limits) -> Iterator[Item]:
    corners, last = route.smoothed(limits)[1], route.home
    yield Command.TAKEOFF, [0, 0, 0, None], np.append(route.home, route.height)
    yield Command.SPEED, [GROUND_SPEED, route.speed, -1, 0], None
    for stage, end in zip(route.stages, route.ends, strict=True):
        begins = end - len(stage.work)
        for index in range(begins - len(stage.way) + 1, end + 1):
            for point in corners[index]:
                if (wait := stage.wait * int(index == end)) or np.hypot(*(point - last)) > APART:
                    yield Command.WAYPOINT, [wait, 0, 0, None], np.array([*(last := point), route.height])
            if stage.focus is not None and index == begins:
                yield Command.LOOK_AT, [0, 0, 0, 0], stage.focus
            if stage.interval and index == begins:
                yield Command.PHOTOGRAPH_EVERY, [round(stage.interval, 2), 0, 1, 0], None
        if stage.focus is not None:
            yield Command.LOOK_AHEAD, [0, 0, 0, 0], None
        if stage.interval:
            yield Command.PHOTOGRAPH_EVERY, [0, 0, 0, 0], None
    # A return to launch would climb, and cross whatever lay between.
    yield Command.LAND, [0, 0, 0, None], np.append(route.home, 0.0)


def _fence(chart: Chart, home: np.ndarray) -> Iterator[tuple[bool, np.ndarray]]:
    """The outline of the legal area that holds home, and its holes: each clockwise, and not closed."""
    area = min(polygons(chart.legal), key=shapely.Point(home).distance).simplify(ROUGHNESS * chart.clearance)
    for ring in (area.exterior, *area.interiors):
        yield ring == area.exterior, np.array(ring.coords)[:-1][:: -1 if ring.is_ccw else 1]
