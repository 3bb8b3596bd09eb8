"""A user's scenario as flights."""

import numpy as np

from alula.core.spatial import Vec
from alula.physics.traffic import Aircraft
from alula.tasks.traffic.separation.flights import Flights
from alula.tasks.traffic.separation.settings import FlightPlan, Scale, Scenario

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
    legs, radius, exits = list(map(_legs, scenario.flights)), scale.zone.radius, {}
    begins, ends, places, velocities = map(np.concatenate, zip(*legs, strict=True))
    for index in (index for index, plan in enumerate(scenario.flights) if plan.onward):
        _, time, place, velocity = (values[-1] for values in legs[index])
        first, last = np.maximum(begins - time, 0), np.where(np.isinf(begins), LONGEST, ends - time).clip(max=LONGEST)
        offset, drift = places + velocities * (time - ends) - place, velocities - velocity
        when = np.clip(-(offset * drift.conj()).real / (abs(drift) ** 2 + 1.0), first, last)
        near = (abs(offset + drift * when) < NEAR * radius) & (first <= last)
        place += velocity * max(when[near].max() + BEYOND * radius / abs(velocity), LEAST * radius / abs(velocity))
        exits[index] = np.r_[place.real, place.imag, scenario.flights[index].points[-1][2:]]
    return exits


def _legs(plan: FlightPlan) -> tuple[np.ndarray, ...]:
    """When each begins and ends, where it ends, and its velocity. The last is given again, as a line with no bounds."""
    east, north, _, speeds = np.array(plan.points).T
    places = east + 1j * north
    ways = np.diff(places)
    times = plan.enters + np.r_[0, np.cumsum(abs(ways) / speeds[1:])]
    headings = np.r_[plan.heading, np.angle(ways)]
    legs = np.r_[1 : len(places), -1]
    return np.r_[times[:-1], -np.inf], times[legs], places[legs], (speeds * np.exp(1j * headings))[legs]
