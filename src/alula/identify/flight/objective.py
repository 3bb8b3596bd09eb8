"""The cost of a candidate airframe: its robustly weighted errors over many windows of flight."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np

from alula.identify.fitting import BLOCKS, Slope, soften
from alula.identify.flight.candidates import Candidates
from alula.identify.flight.prediction import NUDGES, Conditions, differentiate
from alula.identify.flight.windows import CHECKS, HORIZON, TILE, Flown

WINDOWS, MOST_WINDOWS = 380, 3000  # overlapping, in a short log; side by side, in a long one
HISTORY = 0.3  # s of commands that must be known before a window
SHORTEST_BLOCK, FEWEST_BLOCKS = 2.0, 8  # s; a block is many times as long as a window
FINEST = 5e-5  # the least scale of an error, well above single precision
UNEVEN = 4.0  # how much more one axis of a group may weigh than the group does
WILD = 6.0  # times the usual error: such a window holds a bump, a glitch or an estimator's reset
NUDGE = 1e-6  # of a prior's spread, for a difference
TINY = 1e-25  # keeps an effect that is zero in the compiled program


class Terms(NamedTuple):
    """For each window."""

    costs: np.ndarray
    gradients: np.ndarray
    hessians: np.ndarray
    squares: np.ndarray  # window, check, component: the errors' squares, in their own units


class Objective:
    """Each window starts from the measured state, corrected within the log's noise.

    Without that correction, the noise that the controller also saw and answered would bias the fit.
    """

    def __init__(self, flights: Sequence[Flown], candidates: Candidates) -> None:
        self.flights, self.candidates = flights, candidates
        every = [flight.starts(HISTORY) for flight in flights]
        self.seconds = sum(len(starts) * f.log.position.period for f, starts in zip(flights, every, strict=True))
        spacing = max(min(self.seconds / WINDOWS, HORIZON), self.seconds / MOST_WINDOWS)
        self.starts = [starts[np.unique(starts // spacing, return_index=True)[1]] for starts in every]
        self._tiles = [(at, tile) for at, flight in enumerate(flights) for tile in flight.tiles(self.starts[at])]
        self._real = np.concatenate([np.arange(-(-len(s) // TILE) * TILE) < len(s) for s in self.starts])
        self._known = np.concatenate([tile.known.transpose(2, 0, 1) for _, tile in self._tiles])[self._real] > 0
        self._noise = [np.repeat(_noise(flight), 3) for flight in flights]
        self._groups = np.repeat(np.arange(5), [3, 3, 3, 3, candidates.start.joints])
        self._sizes = np.maximum(np.bincount(self._groups, minlength=5), 1)
        self._mean = (self._groups[:, None] == np.arange(5)) / self._sizes
        self._blocks = int(np.clip(self.seconds / SHORTEST_BLOCK, FEWEST_BLOCKS, BLOCKS))
        self.checks = CHECKS  # how many of each window's count
        self.scales = np.array([0.01, 0.05, 0.05, 0.5, 0.05])[self._groups]
        self.trust = np.ones(len(self._known))
        self.weight = 0.1
        self.free = np.ones(len(candidates.priors), bool)

    def conditions(self, point: np.ndarray) -> list[Conditions]:
        values = {key: value + TINY for key, value in self.candidates.values(point).items()}
        return Conditions.of(self.candidates.airframe(values), values, self.flights)

    def slope(self, point: np.ndarray) -> Slope:
        costs, gradients, hessians, _ = self._terms(point)
        edges = np.linspace(0, len(costs), self._blocks, endpoint=False).astype(int)
        trust = self.trust * self.weight
        gradients, hessians = gradients * trust[:, None], hessians * trust[:, None, None]
        return Slope(costs @ trust, np.add.reduceat(gradients, edges), np.add.reduceat(hessians, edges))

    def rescale(self, point: np.ndarray) -> None:
        """Weigh each group by its usual error at this point, and all but ignore the windows that are wild."""
        known = self._known[:, : self.checks, self._groups]
        sizes = np.sqrt((self._terms(point).squares * known).sum(axis=1) / np.maximum(known.sum(axis=1), 1))
        groups = sizes @ self._mean
        self.trust = 1 / (1 + ((groups / (np.quantile(groups, 0.7, axis=0) + FINEST)).max(axis=1) / WILD) ** 6)
        usual = np.average(sizes, axis=0, weights=self.trust)
        self.scales = np.maximum(usual, (usual @ self._mean)[self._groups] / UNEVEN) + FINEST

    def _terms(self, point: np.ndarray) -> Terms:
        conditions = self._tangents(point)
        nudges = np.eye(len(point) + NUDGES, NUDGES, -len(point), np.float32)
        parts, ahead = [], None
        # Each tile is computed while the last is summed.
        for at, tile in [*self._tiles, (None, None)]:
            now, ahead = ahead, tile and (at, tile, differentiate(*conditions[at], nudges, tile))
            if now:
                parts.append(self._reduce(*map(np.asarray, now[2]), now[1].known, self._noise[now[0]]))
        return Terms(*(np.concatenate(column)[self._real] for column in zip(*parts, strict=True)))

    def _tangents(self, point: np.ndarray) -> list[tuple[Conditions, Conditions]]:
        """For each log, the model's numbers and their derivatives by each coordinate."""
        leaves, structure = jax.tree.flatten(self.conditions(point))
        slopes = np.zeros((len(leaves), len(point) + NUDGES), np.float32)
        for index in np.flatnonzero(self.free):
            step = NUDGE * self.candidates.priors[index].spread
            moved = jax.tree.leaves(self.conditions(point + step * (np.arange(len(point)) == index)))
            slopes[:, index] = np.subtract(moved, leaves) / step
        return list(zip(structure.unflatten(np.float32(leaves)), structure.unflatten(slopes), strict=True))

    def _reduce(self, errors: np.ndarray, slopes: np.ndarray, known: np.ndarray, noise: np.ndarray) -> Terms:
        checks, scales = self.checks, self.scales
        errors, slopes = errors[:, :checks] / scales, slopes[:, :, :checks] / scales
        slopes = slopes.reshape(TILE, len(slopes[0]), -1)
        lost = ~np.isfinite(errors.sum(axis=(1, 2)) + slopes.sum(axis=(1, 2)))
        errors[lost], slopes[lost] = 1e3 / scales, 0
        by_start, known = slopes[:, -NUDGES:] * noise[:, None], known[:checks].transpose(2, 0, 1)

        corrected = errors
        for _ in range(3):
            _, weights, curvature = soften(corrected**2 @ self._mean * self._sizes, 3)
            weights = (weights * known)[..., self._groups].reshape(TILE, 1, -1)
            pull = by_start * weights
            inverse = np.linalg.inv(pull @ by_start.mT + np.eye(NUDGES))
            nudge = -inverse @ (pull @ errors.reshape(TILE, -1, 1))
            corrected = errors + (nudge.mT @ by_start).reshape(errors.shape)

        squares, slopes = corrected**2 @ self._mean, slopes[:, :-NUDGES]
        costs = (soften(squares * self._sizes)[0] * known).sum(axis=(1, 2)) + (nudge**2).sum(axis=(1, 2)) / 2
        weighted, shared = slopes * weights, slopes @ pull.mT
        hessians = (weighted @ slopes.mT - shared @ inverse @ shared.mT) * curvature
        return Terms(costs, (weighted @ corrected.reshape(TILE, -1, 1))[..., 0], hessians, (corrected * scales) ** 2)


def _noise(flight: Flown) -> np.ndarray:
    """The white noise on position, velocity, attitude and rates, from third differences in flight."""
    levels = []
    for channel, factor in zip(flight.log.states, (1, 1, 2, 1), strict=True):  # a quaternion holds half the angle
        flying = np.interp(channel.time, flight.log.position.time, flight.airborne) > 0.5
        sizes = np.linalg.norm(np.diff(channel.values[flying], 3, axis=0), axis=1)
        levels.append(factor * np.median(sizes) / 1.538 / 20**0.5)  # the median length of three unit normals
    return np.array(levels)
