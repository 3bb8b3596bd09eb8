"""A policy's flights over one site, fixed ahead of time and checked.

Nothing is learned on the way, so they are planned for the heaviest vehicle and for hazards that spread at their
fastest, and flown at one speed over the ground.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from alula.core.policy import Policy
from alula.core.task import World
from alula.core.traces import stored_jit
from alula.tasks.mission.maps.chart import Chart, barriers
from alula.tasks.mission.maps.site import HOME, Site
from alula.tasks.mission.routes import showing
from alula.tasks.mission.routes.check import Trial, faults, fly_route
from alula.tasks.mission.routes.qgc import origin_of, to_plan
from alula.tasks.mission.routes.route import Route, Stage
from alula.tasks.mission.survey.settings import SurveySettings
from alula.tasks.mission.survey.terrain import terrain_of, visited
from alula.tasks.plans import Plan

if TYPE_CHECKING:
    from alula.tasks.mission.survey.task import Survey


def plan(task: Survey, policy: Policy, settings: SurveySettings, seed: int) -> Plan:
    site = terrain_of(settings).sites[0]
    origin, routes = origin_of(site), _routes(task.for_training(), policy, site, settings)
    if not routes:
        return Plan([], [], {"flights": []}, "Failed: no place can be reached and left again in safety.", False)

    fence, fixed = site.shape(site.fence), barriers(site, float(task.height))
    files, flights, marks, found, begins = [], list[dict[str, Any]](), [], [], 0.0
    for number, route in enumerate(routes, 1):
        trial = fly_route(task.aircraft, route, settings, seed)
        chart = Chart(fence, fixed | site.hazard_shapes(begins, settings.spread), settings.clearance)
        flaws = faults(trial, task.aircraft, chart, site.ceiling, settings.reserve)
        found += [f"in flight {number} {flaw}" for flaw in flaws + _burnt(trial, site, settings, begins)]
        files.append(to_plan(route, task.aircraft.limits, chart, origin))
        flights.append({"begins": begins, "stages": showing.stages(route, trial), **trial.figures(chart)})
        marks.append(showing.trail(trial, begins))
        begins += trial.duration + settings.swap

    reached = {stage.place for route in routes for stage in route.stages}
    left_out = [place.name for place in visited(site) if place.name not in reached]
    tables = [
        showing.stage_rows(f"Flight {number}, from {showing.clock(flight['begins'])}", flight["stages"])
        for number, flight in enumerate(flights, 1)
    ]
    summary = f"{len(visited(site)) - len(left_out)} of {len(visited(site))} places, in {len(routes)} flight"
    trail = np.vstack(marks)
    return Plan(
        files=files,
        tables=[*tables, showing.trial_rows(flights)],
        facts={"flights": flights, "left_out": left_out, "height": float(task.height), "speed": settings.speed},
        verdict=f"Failed: {'; '.join(found)}." if found else f"Passed: {summary}{'s' * (len(routes) > 1)}.",
        passed=not found,
        warnings=[f"Left out, for want of time, charge or a safe way: {', '.join(left_out)}."] * bool(left_out),
        replay=showing.replay(site, trail, site.hazards_at(trail[:, 0], settings.spread)),
    )


def _routes(task: Survey, policy: Policy, site: Site, settings: SurveySettings) -> list[Route]:
    points, names = np.asarray(task.roadmaps.points[0], float), [place.name for place in visited(site)]
    world, routes, stages = _begin(task), list[Route](), []
    while True:
        world, nodes = jax.device_get(_decide(task, policy, world))
        if world.state.over:
            return routes
        way = points[nodes[1:][np.diff(nodes) != 0]]
        if goal := nodes[-1]:
            stages.append(Stage("visit", names[goal - 1], way, wait=settings.dwell))
        else:
            routes.append(Route(points[0], [*stages, Stage("return", HOME, way)], float(task.height), settings.speed))
            stages = []


def _burnt(trial: Trial, site: Site, settings: SurveySettings, begins: float) -> list[str]:
    discs = site.hazards_at(begins + 1 + np.arange(trial.levels.shape[1]), settings.spread)
    gaps = np.linalg.norm(trial.positions[:, :, None, :2] - discs[..., :2], axis=-1) - discs[..., 2]
    return ["a hazard reaches the vehicle"] * bool((gaps <= 0).any())


@stored_jit
def _begin(task: Survey) -> World:
    return task.cautious()


@stored_jit
def _decide(task: Survey, policy: Policy, world: World) -> tuple[World, Array]:
    """The world a leg later, and that leg's nodes."""
    nothing: Any = jnp.zeros(0)
    view = task.observe(world, nothing)
    action = task.actions.best(policy(nothing, view.observations["actor"])[1], view.mask)
    state, (lines, arrivals, _) = task.step(world, view.context, action, nothing)[0], view.context
    return World(world.episode, state), lines.route(arrivals, state.at)
