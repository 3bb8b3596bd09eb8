"""Predicting an engine's remaining life from its readings so far, by ridge regression on random features.

It predicts an *outlook*: the logarithm of the remaining life, which is capped, as early wear tells nothing, and
offset, so that the last cycles count most but not alone.
"""

from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple, Self

import numpy as np
from scipy.signal import lfilter

from alula.tasks.operations.engines.histories import History

CAP, OFFSET, SPANS, EARLY = 0.6, 0.075, (0.015, 0.05, 0.15), 0.15  # in median lives
COMPONENTS, UNITS, RIDGE = 6, 256, 1e-2
WARINESS = 0.1  # outlook that is taken off for each unit of doubt
PARTS = 4  # into which the engines are split, to predict each from the others


class Lens(NamedTuple):
    """From readings to inputs, none of which depends on a later reading."""

    life: float  # the median, in cycles
    readings: float  # and in readings
    centre: np.ndarray  # of the conditions
    scale: np.ndarray
    usual: np.ndarray  # from the conditions' terms to the sensors
    axes: np.ndarray  # from the sensors' departures from that, to their main trends

    @classmethod
    def of(cls, engines: Sequence[History]) -> Self:
        conditions, sensors = (np.vstack([each[part] for each in engines]) for part in (2, 3))
        life, readings = np.median([(each.cycles[-1], len(each.cycles)) for each in engines], 0)
        centre, scale = conditions.mean(0), conditions.std(0) + 1e-9
        terms = _terms((conditions - centre) / scale)
        usual = np.linalg.lstsq(terms, sensors, rcond=1e-6)[0]
        departures = [each.sensors - _terms((each.conditions - centre) / scale) @ usual for each in engines]
        noise = np.vstack([np.diff(each, axis=0) for each in departures]).std(0)
        weights = np.where(noise > 1e-7 * abs(sensors).max(0), 1 / (noise + 1e-30), 0)
        trends = np.vstack([_smoothed(each * weights, SPANS[1] * readings) for each in departures])
        sizes, axes = (each[..., ::-1][..., :COMPONENTS] for each in np.linalg.eigh(trends.T @ trends / len(trends)))
        return cls(life, readings, centre, scale, usual, weights[:, None] * axes / (sizes[0] ** 0.5 + 1e-9))

    def features(self, engine: History) -> np.ndarray:
        trends = (engine.sensors - _terms((engine.conditions - self.centre) / self.scale) @ self.usual) @ self.axes
        counts = np.minimum(np.arange(len(trends)), int(EARLY * self.readings))
        early = trends.cumsum(0)[counts] / (counts[:, None] + 1)
        recent = [_smoothed(trends, span * self.readings) for span in SPANS]
        inputs = np.column_stack([*recent, early, engine.cycles / self.life, np.ones(len(trends))])
        mixing = np.random.default_rng(0).normal(size=(inputs.shape[1], UNITS)) * 0.3
        return np.hstack([inputs, np.tanh(inputs @ mixing)])

    def outlook(self, remaining: np.ndarray) -> np.ndarray:
        return np.log(np.minimum(remaining / self.life, CAP) + OFFSET)

    def remaining(self, outlook: np.ndarray) -> np.ndarray:
        return self.life * np.clip(np.exp(outlook) - OFFSET, 0, CAP)


class Health(NamedTuple):
    lens: Lens
    weights: np.ndarray
    covariance: np.ndarray  # of the weights, if each engine were one observation with an error of 1

    def remaining(self, engine: History) -> np.ndarray:
        """The cycles that are expected after each reading."""
        return self.lens.remaining(self.lens.features(engine) @ self.weights)

    def outlook(self, engine: History) -> np.ndarray:
        """Lower than expected, the less the engine is like any that was learned from."""
        features = self.lens.features(engine)
        return features @ self.weights - WARINESS * np.sqrt(((features @ self.covariance) * features).sum(1))


def fit(engines: Sequence[History]) -> tuple[Health, list[np.ndarray]]:
    """And each of these engines' outlooks by a fit to others, which are as wrong as a new engine's will be."""
    lens = Lens.of(engines)
    size = lens.features(engines[0]).shape[1]
    squares, products = np.zeros((PARTS, size, size)), np.zeros((PARTS, size))
    for number, engine in enumerate(engines):
        features, target = lens.features(engine), lens.outlook(engine.cycles[-1] - engine.cycles)
        weights = (OFFSET / np.exp(target) / len(target)) ** 0.5
        features *= weights[:, None]
        squares[number % PARTS] += features.T @ features
        products[number % PARTS] += features.T @ (weights * target)

    def solved(kept: np.ndarray) -> Health:
        covariance = np.linalg.inv(squares[kept].sum(0) + RIDGE * np.eye(size))
        return Health(lens, covariance @ products[kept].sum(0), covariance)

    others = [solved(np.arange(PARTS) != part) for part in range(PARTS)]
    return solved(np.arange(PARTS)), [others[number % PARTS].outlook(each) for number, each in enumerate(engines)]


def _terms(conditions: np.ndarray) -> np.ndarray:
    """Of a quadratic, which can pass through each of C-MAPSS's six operating points."""
    columns = [np.ones(len(conditions)), *conditions.T]
    return np.stack([a * b for a, b in combinations_with_replacement(columns, 2)], 1)


def _smoothed(values: np.ndarray, span: float) -> np.ndarray:
    decay = np.exp(-1 / span)
    return lfilter([1 - decay], [1, -decay], values, 0) / (1 - decay ** np.arange(1, len(values) + 1))[:, None]
