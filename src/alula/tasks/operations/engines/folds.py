"""Cross-validation by engine. All that a fold holds comes from the engines that it does not score."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from alula.core.errors import InputError
from alula.tasks.operations.engines.health import Health, fit
from alula.tasks.operations.engines.histories import FEWEST, FOLDS, EnginesSettings, History, histories

FEATURES = 4
# A few dozen engines show no rare error, so a threshold tuned on them alone lies on the brink of a failure. Their
# outlooks are therefore shifted at random, by this many times their error at failure: for the baseline and the policy.
BLUR = 1.0
SHIFTS = BLUR * ndtri((np.arange(201) + 0.5) / 201)


class Fold(NamedTuple):
    health: Health
    engines: Sequence[History]  # that it learns from
    outlooks: list[np.ndarray]
    error: float  # of an outlook at failure: its standard deviation
    threshold: float  # the best on the outlook
    rate: float  # the cost per cycle with that
    age: float  # the best at which to change any engine

    @staticmethod
    def of(engines: Sequence[History], failure: float) -> "Fold":
        health, outlooks = fit(engines)
        error = max(float(np.std([outlook[-2] for outlook in outlooks])), 1e-3)
        thresholds = np.linspace(min(map(np.min, outlooks)), max(map(np.max, outlooks)), 400)
        rates = _rates(engines, outlooks, thresholds[:, None] + error * SHIFTS, failure)
        ages = np.unique([engine.cycles[-2] for engine in engines])
        by_age = _rates(engines, [-engine.cycles for engine in engines], -ages[:, None], failure)
        return Fold(health, engines, outlooks, error, thresholds[rates.argmin()], rates.min(), ages[by_age.argmin()])

    def seen(self, engine: History, outlook: np.ndarray) -> np.ndarray:
        """[reading, feature]: how far the outlook is below the threshold, how it has fallen lately, and the age."""
        lens, now = self.health.lens, np.arange(len(outlook))
        lags = (max(round(share * lens.readings), 1) for share in (0.015, 0.075))
        falls = [3 * (outlook[np.maximum(now - lag, 0)] - outlook) for lag in lags]
        return np.stack([(self.threshold - outlook) / self.error, *falls, 2 * engine.cycles / lens.life - 2], 1)


class Study(NamedTuple):
    engines: list[History]  # the fold that scores each is its place, modulo `FOLDS`
    folds: list[Fold]


@lru_cache(maxsize=2)
def study(settings: EnginesSettings) -> Study:
    engines = histories(settings.chosen(), failed=True)
    if len(engines) < FEWEST:
        raise InputError(f"the scenario has {len(engines)} engines that ran to failure, and needs at least {FEWEST}")
    for engine in (engine for engine in engines if len(engine.cycles) < 3):
        raise InputError(f"engine {engine.name!r:.40} has fewer than 3 readings before its failure; delete its rows")
    parts = ([each for place, each in enumerate(engines) if place % FOLDS != fold] for fold in range(FOLDS))
    return Study(engines, [Fold.of(part, settings.failure) for part in parts])


def first_below(values: np.ndarray, thresholds: np.ndarray | float) -> np.ndarray:
    """The reading after which an engine is changed. If that is its last, it has failed."""
    return np.searchsorted(-np.minimum.accumulate(values[:-1]), -np.asarray(thresholds))


def _rates(engines: Sequence[History], values: list[np.ndarray], thresholds: np.ndarray, failure: float) -> np.ndarray:
    """The cost per cycle for each row of thresholds, if each in the row is as likely."""
    costs, cycles = np.zeros((2, len(thresholds)))
    for engine, each in zip(engines, values, strict=True):
        changed = first_below(each, thresholds)
        costs += 1 + (failure - 1) * (changed == len(each) - 1).mean(1)
        cycles += engine.cycles[changed].mean(1)
    return costs / np.maximum(cycles, 1e-9)
