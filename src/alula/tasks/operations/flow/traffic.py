"""One day's flights, period by period. A flight that finds a resource full holds in the air before it."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from alula.tasks.operations.flow.days import LEADS, NEVER, Day
from alula.tasks.operations.flow.policy import FEATURES, Demand, outlook
from alula.tasks.operations.flow.weather import Climate, Forecast, Weather


class Traffic(NamedTuple):
    now: Any
    left: Any  # the period in which each flight did; `NEVER` until then
    flown: Any  # its periods in the air, without those of holding
    crossed: Any  # the period in which each crossing was made; `NEVER` until then

    @staticmethod
    def at_dawn(day: Day) -> "Traffic":
        flights, crossings = day.departure, day.flight
        return Traffic(
            jnp.zeros((), int), *(jnp.full_like(*it) for it in ((flights, NEVER), (flights, 0), (crossings, NEVER)))
        )

    def ready(self, day: Day) -> Array:
        return (self.left == NEVER) & (day.departure <= self.now)

    def over(self, day: Day) -> Array:
        return ((self.crossed < NEVER) | (day.offset < 0)).all()

    def forecast(self, weather: Weather) -> Forecast:
        return jax.tree.map(lambda rows: rows[self.now], weather.forecasts)

    def leads(self, day: Day) -> Array:
        """The periods until each crossing, at the soonest; `LEADS` for one that is made or further off."""
        lead = day.offset + (jnp.maximum(day.departure - self.now, 0) - self.flown)[day.flight]
        return jnp.where(lead < 0, LEADS, jnp.minimum(lead, LEADS))

    def demand(self, day: Day, resources: int) -> Demand:
        stage = jnp.where(self.left < NEVER, 0, 2 - self.ready(day))[day.flight]
        cell = (stage * resources + day.resource) * (LEADS + 1) + self.leads(day)
        return Demand(*jnp.zeros(3 * resources * (LEADS + 1)).at[cell].add(1).reshape(3, resources, -1)[..., :LEADS])

    def seen(self, climate: Climate, day: Day, weather: Weather) -> Array:
        """A row for each flight, as `Releaser` reads it."""
        table = outlook(climate, self.forecast(weather), self.now, self.demand(day, len(climate.normal)))
        seen = of_crossings(day, table, np.array([NEVER, *[0] * (1 + FEATURES)], np.float32))
        before = places(day, self.ready(day), seen[:, 0])
        return jnp.column_stack([before, jnp.ones(len(seen)), seen])[day.route].reshape(len(day.route), -1)

    def after(self, day: Day, weather: Weather, leaving: Array) -> tuple["Traffic", Array]:
        """A period later, and who held in it. No wish makes a flight leave early, or pass a full resource."""
        left = jnp.where(leaving & self.ready(day), self.now, self.left)
        there = self.flown[day.flight] == day.offset
        admitted = there & (ahead(there, day.opening) < weather.capacity[self.now][day.resource])
        holding = (there & ~admitted)[day.route].any(-1)
        crossed = jnp.where(admitted, self.now, self.crossed)
        return Traffic(self.now + 1, left, self.flown + ((left < NEVER) & ~holding), crossed), holding


def ahead(counted: Array, first: Array) -> Array:
    """How many are counted before each, from the place `first` on."""
    before = counted.cumsum() - counted
    return before - before[first]


def ahead_in_cohort(day: Day, counted: Array) -> Array:
    ordered = counted[day.by_cohort]
    before = ordered.cumsum() - ordered
    return before[day.place] - before[day.leader]


def places(day: Day, ready: Array, room: Array) -> Array:
    """For each crossing, the ready flights before it in its cohort. One that another resource stops does not count."""
    place = ahead_in_cohort(day, ready[day.flight])
    if day.route.shape[-1] == 1:
        return place
    stopped = place >= room
    elsewhere = stopped[day.route].sum(-1)[day.flight] > stopped
    return jnp.where(stopped, place, ahead_in_cohort(day, ready[day.flight] & ~elsewhere))


def of_crossings(day: Day, table: Array, beyond: Any) -> Array:
    """Each crossing's entry in a table by resource and lead, for a flight that leaves now."""
    planned = ((day.offset > 0) & (day.offset < LEADS)).reshape(-1, *[1] * (table.ndim - 2))
    return jnp.where(planned, table[day.resource, jnp.clip(day.offset, 0, LEADS - 1)], beyond)
