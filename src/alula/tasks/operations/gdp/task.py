"""Predicting, hour by hour, whether an airport will be under a ground-delay programme."""

from functools import lru_cache
from typing import Any, ClassVar, Self

import jax.numpy as jnp
import numpy as np
from jax import Array
from pydantic import Field
from scipy.special import expit

from alula.core.chance import Dice
from alula.core.errors import InputError
from alula.core.policy import Policy
from alula.core.settings import Settings
from alula.core.tables.writing import csv_text
from alula.core.task import Actions, Outcome, View, World
from alula.core.traces import stored_jit
from alula.tasks.judged import Chart, Figures, Findings, Judged, Trial, chart
from alula.tasks.operations.gdp.cases import Cases, baselines, cases_of
from alula.tasks.operations.gdp.history import History, generated, read_history
from alula.tasks.plans import Plan

LEAST_DATES = 8


class GdpSettings(Settings):
    scenario: History | None = None
    lead: int = Field(1, ge=1, le=48)
    """Hours between the last status that is known and the hour that is predicted."""
    held_out: float = Field(0.25, ge=0.05, le=0.75)
    """The share of the dates, the last ones, that are scored and not trained on."""


class Gdp(Judged[tuple[Array, Array], tuple[()]]):
    """Goal: choose as the traffic managers did, whose choice is the task's advice. An episode is one airport's hour.

    Observation: the forecast, the earlier status and traffic, their means over the airports, and the time.
    Action: no programme, or a programme.
    """

    settings: ClassVar[type[Settings]] = GdpSettings
    headline: ClassVar[str] = "brier"
    usual: ClassVar[dict[str, Any]] = {
        "learner": "distill",
        "network": {"width": 16, "depth": 1},
        "training": {"distill": {"online": False, "updates": 100, "worlds": 512, "horizon": 4, "learning_rate": 5e-3}},
    }
    read_scenario = staticmethod(read_history)

    seen: Any
    status: Any

    @classmethod
    def of(cls, settings: GdpSettings) -> Self:
        cases = _cases(settings)
        earlier = cases.split(settings.held_out)[0] if _dates(cases) >= LEAST_DATES else cases.where(np.zeros(1, int))
        return cls(earlier.seen, earlier.status)

    def for_training(self) -> Self:
        if len(self.status) == 1:
            raise _too_few()
        return self

    @property
    def actions(self) -> Actions:
        return Actions(choices=(2,))

    def reset(self, key: Array) -> World[tuple[Array, Array], tuple[()]]:
        return World(Dice(key).row((self.seen, self.status)), ())

    def observe(self, world: World[tuple[Array, Array], tuple[()]], noise: Array) -> View:
        return View({"actor": world.episode[0]}, advice=world.episode[1][None])

    def step(self, world: World, context: Any, action: Array, noise: Array) -> tuple[tuple[()], Outcome]:
        return (), Outcome({"agreement": 1.0 * (action[0] == world.episode[1])}, True, False, {})

    def judge(self, trial: Trial) -> Findings:
        if _dates(cases := _cases(trial.settings)) < LEAST_DATES:
            raise _too_few()
        earlier, later = cases.split(trial.settings.held_out)
        chances = {"policy": _chances(trial.policy, later)} | baselines(earlier, later)
        first, last = np.array([later.date.min(), later.date.max()], "datetime64[D]")
        note = (
            f"An episode is a date from {first} to {last}; the baselines were fitted on those before. brier is the "
            "mean squared error of the chance of a programme. changes_caught is the accuracy where the status changed."
        )
        figures = {name: _figures(later, chance) for name, chance in chances.items()}
        return Findings(figures, charts=[_daily(later, chances["policy"])], note=note)

    def plan(self, policy: Policy, settings: GdpSettings, seed: int) -> Plan:
        assert settings.scenario
        cases = _cases(settings)
        chance, times = _chances(policy, cases), np.datetime_as_string(cases.minutes.astype("datetime64[m]"))
        columns = (
            times,
            np.array(settings.scenario.airports)[cases.airport],
            chance.round(4),
            (chance > 0.5).astype(int),
        )
        text = csv_text([("timestamp", "airport", "chance", "programme"), *zip(*columns, strict=True)])
        facts = {"hours": len(chance), "programmes": int((chance > 0.5).sum())}
        verdict = f"A programme is likely in {facts['programmes']:,} of {len(chance):,} hours at an airport."
        return Plan([text], [], facts, verdict, charts=[_daily(cases, chance)])


@lru_cache(maxsize=2)
def _cases(settings: GdpSettings) -> Cases:
    return cases_of(settings.scenario or generated(), settings.lead)


def _dates(cases: Cases) -> int:
    return len(np.unique(cases.date[~np.isnan(cases.status)]))


def _too_few() -> InputError:
    return InputError(
        f"the history needs at least {LEAST_DATES} dates with a status, to train on some and score others"
    )


@stored_jit
def _preferences(policy: Policy, seen: Array) -> Array:
    return policy(jnp.zeros(len(seen) * policy.hidden_size), seen)[1]


def _chances(policy: Policy, cases: Cases) -> np.ndarray:
    return expit(np.diff(np.asarray(_preferences(policy, cases.seen), float))[:, 0])


def _by_date(cases: Cases, values: np.ndarray, counted: Any = True) -> np.ndarray:
    date = np.unique(cases.date, return_inverse=True)[1]
    counts = np.bincount(date, np.ones(len(date)) * counted)
    return np.bincount(date, values * counted) / np.where(counts, counts, np.nan)


def _figures(cases: Cases, chance: np.ndarray) -> Figures:
    right, changed = (chance > 0.5) == cases.status, np.nan_to_num(cases.before) != cases.status
    return {
        "brier": _by_date(cases, np.square(chance - cases.status)),
        "accuracy": _by_date(cases, right),
        "recall": _by_date(cases, right, cases.status == 1),
        "false_alarms": _by_date(cases, ~right, cases.status == 0),
        "changes_caught": _by_date(cases, right, changed),
    }


def _daily(cases: Cases, chance: np.ndarray) -> Chart:
    dates = np.unique(cases.date).astype("datetime64[D]").astype(str)
    traces = [
        {"type": "bar", "name": "issued", "x": dates, "y": _by_date(cases, cases.status)},
        {"mode": "markers", "name": "predicted", "x": dates, "y": _by_date(cases, chance)},
    ]
    return chart("Hours under a programme", "", "share of the day's hours", traces, height=340)
