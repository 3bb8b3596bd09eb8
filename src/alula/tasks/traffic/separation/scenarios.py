"""A user's scenario as flights."""

import numpy as np

from alula.core.spatial import Vec
from alula.physics.traffic import Aircraft
from alula.tasks.traffic.separation.flights import Flights
from alula.tasks.traffic.separation.settings import Scale, Scenario

LEAST, BEYOND, NEAR = 16.0, 8.0, 3.0  # radii
LONGEST = 7200.0  # s


def flights_of(scenario: Scenario, scale: Scale) -> Flights:
    """One that enters between two advisories does so at the second, as far along as it would by then be."""
    plans = scenario.flights
    routes = [np.array(plan.points) for plan in plans]
    for index, extra in _exits(scenario, scale).items():
        routes[index] = np.vstack([routes[index], extra])
    most = max(map(len, routes))
    x, y, z, speeds = np.array([np.pad(route, ((0, most - len(route)), (0, 0)), "edge") for route in routes]).T
    asked, heading, cooperative = np.array([(plan.enters, plan.heading, plan.cooperative) for plan in plans], float).T
    asked -= asked.min()
    enters = scale.dt * np.ceil(asked / scale.dt - 1e-6)
    flown = speeds[0] * (enters - asked)
    place = Vec(x[0] + flown * np.cos(heading), y[0] + flown * np.sin(heading), z[0])
    start = Aircraft._make([place, heading, speeds[0], 0 * heading])
    return Flights.of(start, enters, Vec(x[1:], y[1:], z[1:]), speeds[1:], cooperative, scale)


def _exits(scenario: Scenario, scale: Scale) -> dict[int, np.ndarray]:
    """For each that flies straight on, a point on its track well past the last aircraft that it comes near."""
    times, places, velocities = [], [], []
    for plan in scenario.flights:
        points = np.array(plan.points)
        ways = np.diff(points[:, :2], axis=0)
        way = np.array([np.cos(plan.heading), np.sin(plan.heading)]) if len(points) == 1 else ways[-1]
        times.append(plan.enters + (np.hypot(*ways.T) / points[1:, 3]).sum())
        places.append(points[-1, :2])
        velocities.append(way / np.hypot(*way) * points[-1, 3])
    time, place, velocity, radius = np.array(times), np.array(places), np.array(velocities), scale.zone.radius
    exits = {}
    for index in (index for index, plan in enumerate(scenario.flights) if plan.onward):
        offset = place + velocity * (time[index] - time)[:, None] - place[index]
        drift, speed = velocity - velocity[index], np.hypot(*velocity[index])
        when = np.maximum(-(offset * drift).sum(1) / ((drift**2).sum(1) + 1.0), 0)
        near = (np.hypot(*(offset + drift * when[:, None]).T) < NEAR * radius) & (when < LONGEST)
        seconds = max(when[near].max() + BEYOND * radius / speed, LEAST * radius / speed)
        exits[index] = np.r_[place[index] + velocity[index] * seconds, scenario.flights[index].points[-1][2:]]
    return exits
