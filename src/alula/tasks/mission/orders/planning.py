"""From a typed order to a route, and the verdict of flying it."""

import numpy as np
import shapely
from pydantic import Field

from alula.tasks.mission.maps.chart import HEADROOM, THICKNESS, Chart, barriers, home_of
from alula.tasks.mission.maps.site import HOME, Site
from alula.tasks.mission.orders import patterns
from alula.tasks.mission.orders.order import Infeasible, Order, Step
from alula.tasks.mission.routes import showing
from alula.tasks.mission.routes.aircraft import Aircraft, RouteSettings, endurance
from alula.tasks.mission.routes.check import faults, fly_route
from alula.tasks.mission.routes.qgc import origin_of, to_plan
from alula.tasks.mission.routes.route import LOWEST, Route, cruise_height
from alula.tasks.plans import Plan


class OrderSettings(RouteSettings):
    standoff: float = Field(15.0, ge=1, le=200)
    """Metres from a place to the ring that inspects it, if the clearance allows."""
    spacing: float = Field(0.6, ge=0.05, le=5)
    """Between a map's lanes, in heights: the width that the camera sees, less the overlap."""
    interval: float = Field(0.25, ge=0.02, le=5)
    """Between its photographs, in heights."""


def plan_order(order: Order, site: Site, aircraft: Aircraft, settings: OrderSettings, seed: int) -> Plan:
    """Raises `Infeasible` if there is no route to try. An order can tighten the limits, and never loosen them."""
    route, chart = route_of(order, site, aircraft, settings)
    trial, reserve = fly_route(aircraft, route, settings, seed), max(settings.reserve, order.reserve or 0.0)
    found = faults(trial, aircraft, chart, _ceiling(order, site), reserve)
    if order.deadline and trial.duration > order.deadline:
        found.append(f"it takes {showing.clock(trial.duration)} minutes, and has {showing.clock(order.deadline)}")
    stages, figures, marks = showing.stages(route, trial), trial.figures(chart), showing.trail(trial)
    summary = f"{showing.clock(trial.duration)} minutes at {route.height:.3g} m and up to {route.speed:.3g} m/s"
    return Plan(
        files=[] if found else [to_plan(route, aircraft.limits, chart, origin_of(site))],
        tables=[showing.stage_rows("Flight", stages), showing.trial_rows([figures])],
        facts={"flights": [{"stages": stages, **figures}], "height": route.height, "speed": route.speed},
        verdict=f"Refused as infeasible: {'; '.join(found)}." if found else f"Accepted: {summary}.",
        passed=not found,
        replay=showing.replay(site, marks, site.hazards_at(marks[:, 0], settings.spread)),
    )


def route_of(order: Order, site: Site, aircraft: Aircraft, settings: OrderSettings) -> tuple[Route, Chart]:
    height, places = _height(order, _ceiling(order, site), settings), {place.name: place for place in site.places}
    if forbidden := [step.place for step in order.steps if step.place in places and places[step.place].no_fly]:
        raise Infeasible(f"'{forbidden[0]}' is a no-fly area")
    fence, fixed = site.shape(site.fence), barriers(site, height)
    home = home_of(site, Chart(fence, fixed, settings.clearance))
    shapes = {name: site.shape(place.shape) for name, place in places.items()} | {HOME: shapely.Point(home)}
    hazards = site.hazard_shapes(float(endurance(aircraft.vehicle, 0.0)), settings.spread)
    avoided = {f"'{name}', to be avoided": shapes[name].buffer(order.distance or THICKNESS) for name in order.avoid}
    chart = Chart(fence, fixed | hazards | avoided, settings.clearance)
    if not chart.holds(shapes[HOME]):
        raise Infeasible(f"home {chart.hindrance(shapes[HOME])}")

    standoff, stages, last = max(settings.standoff, 1.5 * settings.clearance), [], home
    for step in (*order.steps, Step("visit", HOME)):
        stage = patterns.stage(step, shapes[step.place], last, chart, standoff, settings.spacing * height)
        if step.action == "inspect":
            centre = shapes[step.place].centroid.coords[0]
            stage = stage._replace(focus=np.append(centre, min(places[step.place].height, height)))
        stages.append(stage._replace(interval=settings.interval * height) if step.action == "map" else stage)
        last = np.vstack([stage.way, stage.work])[-1]
    speed = min(order.speed or np.inf, settings.speed)
    return Route(home, [*stages[:-1], stages[-1]._replace(action="return")], height, speed), chart


def _ceiling(order: Order, site: Site) -> float:
    return min(site.ceiling, order.ceiling or np.inf)


def _height(order: Order, ceiling: float, settings: OrderSettings) -> float:
    low, high = order.floor + HEADROOM if order.floor else LOWEST, ceiling - HEADROOM
    if low > high:
        raise Infeasible(f"there is no room to fly between {order.floor or 0:.4g} m and the ceiling of {ceiling:.4g} m")
    height = order.height or max(cruise_height(ceiling, settings), low)
    if not low <= height <= high:
        raise Infeasible(
            f"under a ceiling of {ceiling:.4g} m it can fly at {low:.4g} to {high:.4g} m, not {height:.4g}"
        )
    return height
