"""The cost of a candidate airframe: its robustly weighted errors over many windows of flight."""

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise

import jax
import numpy as np

from alula.identify.fitting import BLOCKS, Slope
from alula.identify.flight.candidates import Candidates
from alula.identify.flight.prediction import Conditions, differentiate
from alula.identify.flight.terms import Terms, groups_of, noise_of, terms_of
from alula.identify.flight.windows import CHECKS, HORIZON, NUDGES, TILE, Flown

WINDOWS, MOST_WINDOWS = 380, 3000  # overlapping, in a short log; side by side, in a long one
HISTORY = 0.3  # s of commands that must be known before a window
SHORTEST_BLOCK, FEWEST_BLOCKS = 2.0, 8  # s; a block is many times as long as a window
FIRST_SCALES = (0.01, 0.05, 0.05, 0.5, 0.05)  # of each group's errors
FINEST = 5e-5  # the least scale of an error, well above single precision
UNEVEN = 4.0  # how much more one axis of a group may weigh than the group does
WILD = 6.0  # times the usual error: such a window holds a bump, a glitch or an estimator's reset
STEP = 1e-6  # of a prior's spread, for a difference
TINY = 1e-25  # keeps an effect that is zero in the compiled program


def seconds_to_fit(flights: Sequence[Flown]) -> float:
    return sum(len(flight.starts(HISTORY)) * flight.log.position.period for flight in flights)


class Objective:
    """The search sets `checks`, `weight`, `trust` and `free` as it goes."""

    def __init__(self, flights: Sequence[Flown], candidates: Candidates) -> None:
        self.flights, self.candidates = flights, candidates
        seconds = seconds_to_fit(flights)
        spacing = max(min(seconds / WINDOWS, HORIZON), seconds / MOST_WINDOWS)
        every = (flight.starts(HISTORY) for flight in flights)
        self.starts = [starts[np.unique(starts // spacing, return_index=True)[1]] for starts in every]
        self._tiles = [(at, tile) for at, flight in enumerate(flights) for tile in flight.tiles(self.starts[at])]
        self._noise = [noise_of(flight) for flight in flights]
        self._groups = groups_of(NUDGES + candidates.start.joints)
        known = np.concatenate([tile.known.transpose(2, 0, 1) for _, tile in self._tiles])
        self._real = known.any(axis=(1, 2))
        self._known = known[self._real] @ self._groups.T
        self._scales = self._groups @ FIRST_SCALES
        self._blocks = int(np.clip(seconds / SHORTEST_BLOCK, FEWEST_BLOCKS, BLOCKS))

        self.checks = CHECKS  # how many of each window's count
        self.weight = 0.1  # of the whole cost, against the priors
        self.trust = np.ones(len(self._known))  # in each window
        self.free = np.ones(len(candidates.priors), bool)  # the unknowns whose derivatives are wanted

    def conditions(self, point: np.ndarray) -> list[Conditions]:
        values = {key: value + TINY for key, value in self.candidates.values(point).items()}
        return Conditions.of(self.candidates.airframe(values), values, self.flights)

    def slope(self, point: np.ndarray) -> Slope:
        terms, trust = self._terms(point), self.trust * self.weight
        costs, gradients, hessians = (column[self._real] for column in terms[:3])
        edges = np.linspace(0, len(costs), self._blocks, endpoint=False).astype(int)
        gradients, hessians = gradients * trust[:, None], hessians * trust[:, None, None]
        return Slope(costs @ trust, np.add.reduceat(gradients, edges), np.add.reduceat(hessians, edges))

    def settle(self, point: np.ndarray) -> None:
        """Weigh each error by its usual size at this point, all but ignore wild windows, and keep the nudges."""
        terms, known = self._terms(point), self._known[:, : self.checks]
        sizes = np.sqrt((terms.squares[self._real] * known).sum(axis=1) / np.maximum(known.sum(axis=1), 1))
        means = self._groups / np.maximum(self._groups.sum(axis=0), 1)
        wildness = (sizes @ means / (np.quantile(sizes @ means, 0.7, axis=0) + FINEST)).max(axis=1)
        self.trust = 1 / (1 + (wildness / WILD) ** 6)
        usual = np.average(sizes, axis=0, weights=self.trust)
        self._scales = np.maximum(usual, self._groups @ (usual @ means) / UNEVEN) + FINEST
        if self.checks == CHECKS:
            for (_, tile), nudges in zip(self._tiles, terms.nudges.reshape(-1, TILE, NUDGES), strict=True):
                tile.nudges[:] = nudges.T

    def _terms(self, point: np.ndarray) -> Terms:
        parts = (
            terms_of(tile, errors[:, : self.checks], slopes[:, :, : self.checks], self._scales, self._noise[at])
            for (at, tile), (errors, slopes) in zip(self._tiles, self._differentiated(point), strict=True)
        )
        return Terms(*map(np.concatenate, zip(*parts, strict=True)))

    def _differentiated(self, point: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each tile's errors and slopes. JAX works on the next while the caller sums this one."""
        tangents, nudges = self._tangents(point), np.eye(len(point) + NUDGES, NUDGES, -len(point), np.float32)
        results = (differentiate(*tangents[at], nudges, tile) for at, tile in self._tiles)
        for result, _ in pairwise(chain(results, [None])):
            yield jax.device_get(result)

    def _tangents(self, point: np.ndarray) -> list[tuple[Conditions, Conditions]]:
        """For each log, the model's numbers and their derivatives by each coordinate."""
        leaves, structure = jax.tree.flatten(self.conditions(point))
        slopes = np.zeros((len(leaves), len(point) + NUDGES), np.float32)
        for index in np.flatnonzero(self.free):
            step = STEP * self.candidates.priors[index].spread
            moved = jax.tree.leaves(self.conditions(point + step * (np.arange(len(point)) == index)))
            slopes[:, index] = np.subtract(moved, leaves) / step
        numbers, tangents = (jax.tree.unflatten(structure, rows) for rows in (np.array(leaves, np.float32), slopes))
        return list(zip(numbers, tangents, strict=True))
