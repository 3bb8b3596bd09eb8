"""Each aircraft's next check by a mixed-integer programme, solved again as the days pass."""

import jax
import numpy as np
from jax import Array
from scipy import sparse
from scipy.optimize import LinearConstraint, milp
from scipy.special import ndtr

from alula.core.traces import stored_jit
from alula.tasks.operations.maintenance.fleet import KINDS, NEVER, Fleet
from alula.tasks.operations.maintenance.flying import Day, Forecast, State, advance

MOST_AIRCRAFT, EPISODES = 20, 8
AHEAD = 0.3  # of the mean interval: how far it plans


def fly(fleet: Fleet, key: np.ndarray) -> tuple[State, Day]:
    """A kind of check is planned again when half the time to its first start has passed."""
    placed, state, again, days = jax.device_put(fleet), State.first(fleet), [0] * len(KINDS), []
    for day in range(fleet.days):
        wanted = np.zeros((len(KINDS), fleet.size), bool)
        for kind, hangar in reversed(list(enumerate(fleet.hangars))):
            if day >= again[kind] and hangar.opens[day]:
                now = jax.device_get(state)  # an aircraft whose C-check begins today needs no A-check
                now = now._replace(back=np.where(wanted[1], NEVER, now.back))
                waits = schedule(fleet, now, jax.device_get(_forecast(placed, state)), kind)
                wanted[kind], again[kind] = waits == 0, day + waits.min() // 2
        state, record = _advance(placed, state, key, wanted)
        days.append(jax.device_get(record))
    return jax.device_get(state), Day(*map(np.stack, zip(*days, strict=True)))


def schedule(fleet: Fleet, state: State, forecast: Forecast, kind: int) -> np.ndarray:
    """The days until each aircraft's check, for the least expected cost. The last option is to leave it till later."""
    hangar, interval = fleet.hangars[kind], (fleet.limits[kind] / fleet.rates).min(0)
    ahead = int(min(AHEAD * interval.mean(), 400)) + int(hangar.days) + int(hangar.starts[state.day + 1, 0] - state.day)
    waits, use, calendar = np.arange(ahead + 1), forecast.use[kind, :, None], forecast.calendar[kind, :, None]
    flying = ndtr((use - waits - 1) / (forecast.spread[kind, :, None] + 1e-3)) * (waits < calendar)
    daily = fleet.grounded_cost * (1 - flying) - hangar.cost / interval[:, None] * flying
    costs = np.cumsum(daily, 1) - daily
    possible = hangar.opens[state.day + waits] & (state.day + waits >= state.back[:, None])
    soon = costs.argmin(1) < ahead
    if not soon.any():
        return np.full(fleet.size, ahead // 2)
    possible[:, -1] = True
    aircraft, wait = np.nonzero(possible & soon[:, None])
    once = sparse.csr_array(aircraft == np.flatnonzero(soon)[:, None], dtype=float)
    inside = sparse.csr_array((wait <= waits[:-1, None]) & (waits[:-1, None] < wait + hangar.days), dtype=float)
    free = (state.free[kind] <= state.day + waits[:-1, None]).sum(1)
    rules = [LinearConstraint(once, 1, 1), LinearConstraint(inside, ub=free)]
    chosen = milp(costs[aircraft, wait], integrality=1, constraints=rules, options={"presolve": False}).x > 0.5
    planned = np.full(fleet.size, ahead)
    planned[aircraft[chosen]] = wait[chosen]
    return planned


@stored_jit
def _forecast(fleet: Fleet, state: State) -> Forecast:
    return Forecast.of(fleet, state)


@stored_jit
def _advance(fleet: Fleet, state: State, key: Array, wanted: Array) -> tuple[State, Day]:
    return advance(fleet, state, key, wanted)
