"""A spell of bad weather at each resource, and the forecasts that close in on it."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.scipy.special import ndtr

from alula.core import noise
from alula.core.errors import InputError, suggest
from alula.tasks.operations.flow.days import HOUR, PERIOD, PERIODS, peaks
from alula.tasks.operations.flow.settings import FlowSettings, Limit
from alula.tasks.operations.flow.timetables import Timetable

HEADROOM = 1.15  # capacity in good weather over the busiest hour's demand
STARTS, LENGTHS = (8, 16), (3, 8)  # h, as first forecast
SECTOR_CHANCE = 0.5  # of a spell in a day
REVISED = 8 * HOUR  # how long before a change its forecast begins to move
PAST = -1000.0  # the forecast of a change that has come
SPREAD = np.array([7, 3, 5, 1], np.float32) / 8  # shares out an hour's slots, so that any four periods hold them all


class Climate(NamedTuple):
    normal: Any  # flights an hour, at each resource
    reduced: Any
    start: Any  # the period first forecast; NaN where it is drawn
    end: Any
    chance: Any
    error: Any  # periods, of a change that is forecast four hours ahead
    growth: Any  # the power of the lead with which that grows
    rate_error: Any
    surprise: Any  # 1, or 0 for weather that comes just as forecast

    def doubt(self, lead: Any) -> Array:
        """The standard deviation of the time of a change that is forecast for so many periods ahead."""
        return self.error * (jnp.maximum(lead, 0) / (4 * HOUR)) ** self.growth


class Forecast(NamedTuple):
    start: Any
    end: Any
    rate: Any


class Weather(NamedTuple):
    """By period and resource."""

    forecasts: Forecast
    capacity: Any


class Caution(NamedTuple):
    """How a planning rate follows from a forecast."""

    early: Any = 0.0  # standard deviations by which the spell is taken to start early
    late: Any = 0.0  # and to end late
    blur: Any = 1.0  # 0 steps between the two rates, and 1 ramps as their chances do
    factor: Any = 1.0  # on the reduced rate


def climate_of(settings: FlowSettings, timetable: Timetable) -> Climate:
    given: dict[str, Limit] = {sector.name: sector for sector in settings.limits}
    for name in given.keys() - set(timetable.resources[1:]):
        fix = suggest(name, timetable.resources[1:]) if timetable.resources[1:] else "add a column 'sectors'"
        raise InputError(f"task.limits: no flight crosses '{name}'; {fix}")
    limits, rows = [settings, *(given.get(name, Limit()) for name in timetable.resources[1:])], []
    daily = np.bincount(timetable.resource * len(timetable.dates) + timetable.day[timetable.flight])
    for index, (limit, peak) in enumerate(zip(limits, peaks(timetable), strict=True)):
        normal = limit.capacity or max(np.ceil(HEADROOM * peak), limit.reduced or 1, HOUR if index else 1)
        reduced = min(max(int(peak / settings.overload + 1e-6), 1), normal) if limit.reduced is None else limit.reduced
        most = daily[index * len(timetable.dates) :][: len(timetable.dates)].max(initial=0)
        if most > 24 * normal:
            name = timetable.resources[index]
            raise InputError(f"a capacity of {normal:g} an hour at {name} cannot take a day's {most:,} flights")
        start, end = (np.nan if hour is None else round(HOUR * hour) for hour in (limit.start, limit.end))
        rows.append((normal, reduced, start, end, SECTOR_CHANCE if index and limit.start is None else 1.0))
    errors = settings.forecast_error / PERIOD, settings.error_growth, settings.rate_error
    return Climate._make([*np.array(rows, np.float32).T, *np.array([*errors, 1], np.float32)])


def draw(climate: Climate, key: Array) -> Weather:
    """The forecast of each change is a random walk, and the change comes when the clock catches up with it."""
    count, now = len(climate.normal), np.arange(PERIODS)[:, None]
    when, length, happens = noise.uniform(noise.fold(key[None], 0), 3, count)[..., 0]
    steps = climate.surprise * noise.normal(noise.fold(key[None], 1), PERIODS + 1, 2, count)[..., 0]
    start = jnp.where(jnp.isnan(climate.start), HOUR * (STARTS[0] + np.ptp(STARTS) * when), climate.start)
    end = jnp.where(jnp.isnan(climate.end), start + HOUR * (LENGTHS[0] + np.ptp(LENGTHS) * length), climate.end)
    first = jnp.stack([start, jnp.where((happens < climate.chance) & (end > start), end, PAST)])

    def revise(forecast: Array, drawn: Any) -> tuple[Array, Array]:
        period, step = drawn
        lead = jnp.maximum(forecast - period, 1)
        variance = jnp.maximum(climate.doubt(lead) ** 2 - climate.doubt(lead - 1) ** 2, 0)
        return forecast + jnp.where(period >= first - REVISED, step * variance**0.5, 0), forecast

    walk = lax.scan(revise, first, (now, steps[1:]))[1].swapaxes(0, 1)
    come = now >= jnp.where(walk < now + 0.5, now, PERIODS).min(1, keepdims=True)
    actual = jnp.clip(jnp.round(climate.reduced * (1 + climate.rate_error * steps[0, 0])), 0, climate.normal)
    forecasts = Forecast._make([*jnp.where(come, PAST, walk), jnp.where(come[0], actual, climate.reduced)])
    return Weather(forecasts, slots(jnp.where(come[0] & ~come[1], actual, climate.normal), now))


def slots(rate: Any, period: Any) -> Array:
    """The whole number of flights that an hourly rate allows in a period."""
    return jnp.floor(rate / HOUR + jnp.asarray(SPREAD)[period % HOUR])


def passed(climate: Climate, change: Array, now: Array, leads: int) -> Array:
    """By resource and lead: the standard deviations by which that period lies after the change."""
    lead = np.arange(leads, dtype=np.float32)
    return (now + lead + 0.5 - change[:, None]) / (climate.doubt(lead) + 1e-3)


def chance(climate: Climate, forecast: Forecast, now: Array, leads: int, caution: Caution) -> Array:
    begun, over = (passed(climate, change, now, leads) for change in forecast[:2])
    return ndtr((begun + caution.early) / (caution.blur + 1e-3)) * ndtr((caution.late - over) / (caution.blur + 1e-3))


def planned(climate: Climate, forecast: Forecast, now: Array, leads: int, caution: Caution) -> Array:
    """The slots that are counted on, by resource and lead."""
    normal, reduced = climate.normal[:, None], caution.factor * forecast.rate[:, None]
    rate = normal - jnp.maximum(normal - reduced, 0) * chance(climate, forecast, now, leads, caution)
    return slots(rate, now + np.arange(leads))
