"""Ration-by-schedule and ration-by-distance, each worked out afresh in every period from the latest forecast."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from alula.tasks.operations.flow.days import LEADS, NEVER, Day
from alula.tasks.operations.flow.policy import room
from alula.tasks.operations.flow.traffic import Traffic, ahead, of_crossings, places
from alula.tasks.operations.flow.weather import Caution, Climate, Weather, planned

# Searches for a caution: where each starts, and its first strides.
WHOLE = Caution(-0.8, -0.4, 0.25, 1.0), Caution(0.8, 0.8, 0.5, 0.04)
RATE_ALONE = Caution(0.0, 0.0, 0.0, 1.0), Caution(0.0, 0.0, 0.0, 0.04)
ROUNDS = 3


class Rationing(eqx.Module):
    caution: Caution

    def free(self, climate: Climate, day: Day, weather: Weather, traffic: Traffic) -> Array:
        """The slots at the planning rate that no airborne flight needs."""
        slots = planned(climate, traffic.forecast(weather), traffic.now, LEADS, self.caution)
        return room(traffic.demand(day, len(slots)).flying, slots)


class ByDistance(Rationing):
    def __call__(self, climate: Climate, day: Day, weather: Weather, traffic: Traffic) -> Array:
        free = of_crossings(day, self.free(climate, day, weather, traffic), NEVER)
        return (places(day, traffic.ready(day), free) < free)[day.route].all(-1)


class BySchedule(Rationing):
    """In the order of the schedule, each flight on the ground takes the first free slot that it can reach.

    So slots that an improved forecast opens are filled, as by compression. With sectors, a flight takes the longest of
    its delays, and the slots that this frees elsewhere are given out again.
    """

    def __call__(self, climate: Climate, day: Day, weather: Weather, traffic: Traffic) -> Array:
        free, grounded = self.free(climate, day, weather, traffic), (traffic.left == NEVER)[day.flight]
        soonest = jnp.where(grounded, traffic.leads(day), LEADS)
        delay = _slots(day, free, soonest) - soonest
        if day.route.shape[-1] > 1:
            worst = delay[day.route].max(-1)[day.flight]
            delay = _slots(day, free, jnp.where(delay < worst, soonest + worst, soonest)) - soonest
        return (delay <= 0)[day.route].all(-1)


def _slots(day: Day, free: Array, soonest: Array) -> Array:
    """The lead of each crossing's slot, or `LEADS`."""

    def give(carry: tuple[Array, Array], slots: Array) -> tuple[tuple[Array, Array], None]:
        lead, given = carry
        wanting = (given == LEADS) & (soonest <= lead)
        return (lead + 1, jnp.where(wanting & (ahead(wanting, day.opening) < slots[day.resource]), lead, given)), None

    return lax.scan(give, (jnp.zeros((), int), jnp.full_like(soonest, LEADS)), free.T)[0][1]


def tune(cost: Callable[[Caution], float], first: Caution, strides: Caution) -> Caution:
    """By a compass search, whose strides halve in each round."""
    costs: dict[Any, float] = {}

    def cached(point: np.ndarray) -> float:
        if (key := tuple(point.round(4))) not in costs:
            costs[key] = cost(Caution(*point.astype(np.float32)))
        return costs[key]

    best = np.array(first)
    for stride in np.concatenate([np.diag(strides) / 2**turn for turn in range(ROUNDS)]):
        for step in (stride, -stride):
            while Caution(*best + step).blur >= 0 and cached(best + step) < cached(best):
                best = best + step
    return Caution(*best.astype(np.float32))
