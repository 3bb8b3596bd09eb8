"""Days of traffic under a climate, and flying them by any rule of release."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from alula.core.errors import InputError
from alula.core.policy import Policy
from alula.core.traces import stored_jit
from alula.tasks.operations.flow.days import PERIODS, Day, days_of
from alula.tasks.operations.flow.settings import FlowSettings
from alula.tasks.operations.flow.timetables import Timetable, generated, scheduled
from alula.tasks.operations.flow.traffic import Traffic
from alula.tasks.operations.flow.weather import Climate, Weather, climate_of, draw

Rule = Callable[[Climate, Day, Weather, Traffic], Array]  # which flights wish to leave


class Season(NamedTuple):
    timetable: Timetable
    climate: Climate
    days: Day
    practice: Day  # for training and tuning: other generated days, or a schedule's own


class Trials(NamedTuple):
    """Each leaf has a row for each episode."""

    days: Day
    weather: Weather

    def at(self, index: Any) -> "Trials":
        return jax.tree.map(lambda rows: rows[index], self)


class Learned(eqx.Module):
    policy: Policy

    def __call__(self, climate: Climate, day: Day, weather: Weather, traffic: Traffic) -> Array:
        return self.policy(jnp.zeros(0), traffic.seen(climate, day, weather))[1][:, 0] > 0


class OnTime(eqx.Module):
    def __call__(self, climate: Climate, day: Day, weather: Weather, traffic: Traffic) -> Array:
        return traffic.ready(day)


@lru_cache(maxsize=2)
def season_of(settings: FlowSettings) -> Season:
    if settings.scenario:
        timetable = scheduled(settings.scenario, settings.airport)
        days = practice = days_of(timetable)
    elif settings.airport:
        raise InputError("task.airport: names one in a schedule, so give --scenario FILE too")
    else:
        timetable = generated(settings, 1)
        days, practice = days_of(timetable), days_of(generated(settings, 0))
    return Season(timetable, climate_of(settings, timetable), days, practice)


def trials(climate: Climate, days: Day, keys: np.ndarray) -> Trials:
    """The days in turn, each under the weather of its key."""
    turns = np.arange(len(keys)) % len(days.flight)
    return Trials(jax.tree.map(lambda rows: rows[turns], days), jax.tree.map(np.asarray, _weather(climate, keys)))


def fly(rule: Rule, climate: Climate, episodes: Trials) -> Traffic:
    return jax.tree.map(np.asarray, _fly(rule, climate, episodes))


@stored_jit
def _weather(climate: Climate, keys: Array) -> Weather:
    return jax.vmap(draw, (None, 0))(climate, keys)


@stored_jit
def _fly(rule: Rule, climate: Climate, episodes: Trials) -> Traffic:
    def one(episode: Trials) -> Traffic:
        day, weather = episode
        return lax.while_loop(
            lambda traffic: ~traffic.over(day) & (traffic.now < PERIODS),
            lambda traffic: traffic.after(day, weather, rule(climate, day, weather, traffic))[0],
            Traffic.at_dawn(day)._replace(now=day.departure.min()),
        )

    return lax.map(one, episodes)
