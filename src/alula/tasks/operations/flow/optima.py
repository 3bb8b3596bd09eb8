"""Linear programmes: the least cost in hindsight, and a stochastic programme that is solved anew in every period."""

from typing import Any

import jax
import numpy as np
from jax import Array
from scipy import sparse
from scipy.optimize import linprog
from scipy.special import ndtri

from alula.core.traces import stored_jit
from alula.tasks.operations.flow.days import HOUR, LEADS, NEVER, PERIODS, Day
from alula.tasks.operations.flow.traffic import Traffic
from alula.tasks.operations.flow.weather import Caution, Climate, Weather, planned

SCENARIOS = 12
WINDOW = LEADS + HOUR
HEDGE = 0.65  # tuned: on the cost of holding, since later plans can undo some of what this one foresees
NEARER = 0.01  # by how much less the delay of the shortest flight costs than the longest's, to break ties


def hindsight(day: Day, capacity: np.ndarray, airborne_cost: float) -> float:
    """In periods of ground delay. Flights of one path queue before each resource; before the first, on the ground."""
    real = day.departure < NEVER
    offsets = day.offset[day.route[real]]
    paths, path = _paths(day, day.route[real], offsets - offsets[:, :1])
    due = day.departure[real] + offsets[:, 0]
    first, count = due.min(), PERIODS - due.min()
    owner, leg = np.nonzero(paths[:, 0] >= 0)
    resource, after = paths[owner, 0, leg], paths[owner, 1, leg]
    joining = np.zeros((len(leg), count))
    np.add.at(joining, (np.flatnonzero(leg == 0)[path], due - first), 1)
    later, size = np.flatnonzero(leg), joining.size
    onward = _shifts(later, later - 1, after[later] - after[later - 1], count, (size, size))
    using = _shifts(resource, np.arange(len(leg)), 0 * leg, count, (capacity.shape[1] * count, size))
    return linprog(
        np.concatenate([np.zeros(size), np.repeat(np.where(leg, airborne_cost, 1.0), count)]),
        sparse.hstack([using, sparse.csr_array(using.shape)]),
        capacity[first:].T.ravel(),
        sparse.hstack([sparse.eye_array(size) - onward, _growth(len(leg), count)]),
        joining.ravel(),
    ).fun


def programmed(climate: Climate, day: Day, weather: Weather, airborne_cost: float, hedge: float = HEDGE) -> Traffic:
    """A day flown by a two-stage programme: departures are common to all scenarios, and holding is each one's own."""
    offsets = day.offset[day.route]
    paths, path = _paths(day, day.route, offsets)
    owner, leg = np.nonzero((paths[:, 0] >= 0) & (paths[:, 1] < LEADS))
    size, cells, length = len(paths) * WINDOW, len(climate.normal) * WINDOW, paths[:, 1].max(1)
    loading = _shifts(paths[owner, 0, leg], owner, paths[owner, 1, leg], WINDOW, (cells, size))
    queuing = sparse.hstack(
        [
            sparse.vstack([loading] * SCENARIOS),
            sparse.csr_array((SCENARIOS * cells, size)),
            -_growth(SCENARIOS * len(climate.normal), WINDOW),
        ]
    )
    waiting = sparse.hstack(
        [sparse.eye_array(size), _growth(len(paths), WINDOW), sparse.csr_array((size, SCENARIOS * cells))]
    )
    ground = (np.arange(WINDOW) < WINDOW - length[:, None]) * (1 + NEARER * (length[:, None] / LEADS - 1))
    costs = np.concatenate(
        [np.zeros(size), ground.ravel(), np.full(SCENARIOS * cells, hedge * airborne_cost / SCENARIOS)]
    )
    traffic, order = jax.tree.map(np.asarray, Traffic.at_dawn(day)), np.argsort(day.route[:, 0], kind="stable")
    while not traffic.over(day) and traffic.now < PERIODS:
        wait, leaving = np.maximum(day.departure - traffic.now, 0), np.array(traffic.ready(day))
        joining, soon = np.zeros((len(paths), WINDOW)), (traffic.left == NEVER) & (wait < WINDOW)
        np.add.at(joining, (path[soon], wait[soon]), 1)
        spare = np.asarray(_spare(climate, day, weather, traffic)).reshape(SCENARIOS, cells)
        if leaving.any() and (loading @ joining.ravel() > spare).any():
            quotas = linprog(costs, queuing, spare.ravel(), waiting, joining.ravel()).x[:size:WINDOW].round()
            for flight in order[leaving[order]]:
                quotas[path[flight]] -= 1
                leaving[flight] = quotas[path[flight]] >= 0 or length[path[flight]] >= LEADS
        traffic = jax.tree.map(np.asarray, _after(traffic, day, weather, leaving))
    return traffic


@stored_jit
def _spare(climate: Climate, day: Day, weather: Weather, traffic: Traffic) -> Array:
    """Slots less airborne flights, by scenario, resource and lead. The scenarios are a lattice over the errors."""
    forecast, ranks = traffic.forecast(weather), np.arange(SCENARIOS)
    early, late, deep = (ndtri((ranks * stride % SCENARIOS + 0.5) / SCENARIOS) for stride in (5, 1, 7))

    def scenario(early: Array, late: Array, deep: Array) -> Array:
        factor = 1 + deep * climate.rate_error * (forecast.start[:, None] > 0)
        return planned(climate, forecast, traffic.now, WINDOW, Caution(early, late, 0.0, factor))

    flying = traffic.demand(day, len(climate.normal)).flying
    return jax.vmap(scenario)(early, late, deep).at[..., :LEADS].add(-flying)


@stored_jit
def _after(traffic: Traffic, day: Day, weather: Weather, leaving: Array) -> Traffic:
    return traffic.after(day, weather, leaving)[0]


def _paths(day: Day, routes: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The different ones, as resources and times by leg, with -1 beyond the last; and which is each flight's."""
    legs = np.where(day.offset[routes][:, None] > 0, np.stack([day.resource[routes], times], 1), -1)
    paths, path = np.unique(legs, axis=0, return_inverse=True)
    return paths, path.ravel()


def _shifts(into: np.ndarray, out_of: np.ndarray, lag: np.ndarray, count: int, shape: tuple[int, int]) -> Any:
    """A matrix between series of `count` periods, which adds each of `out_of` to one of `into`, `lag` periods later."""
    which, period = np.nonzero(np.arange(count) + lag[:, None] < count)
    places = into[which] * count + period + lag[which], out_of[which] * count + period
    return sparse.csr_array((np.ones(len(which)), places), shape)


def _growth(queues: int, count: int) -> Any:
    return sparse.kron(sparse.eye_array(queues), sparse.eye_array(count) - sparse.eye_array(count, k=-1), "csr")
