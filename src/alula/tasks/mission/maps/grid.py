"""Shortest paths on a grid, with moves to all eight neighbours but none that cuts a corner."""

from heapq import heappop, heappush
from itertools import product
from math import hypot, inf

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

Cell = tuple[int, int]  # row and column


class Grid:
    def __init__(self, passable: np.ndarray) -> None:
        padded = np.pad(passable, 1)
        self._width, flat = padded.shape[1], padded.ravel()
        moves = [(down * self._width, right) for down, right in product((-1, 0, 1), repeat=2) if down or right]
        legal = [flat & np.roll(flat, -a) & np.roll(flat, -b) & np.roll(flat, -a - b) for a, b in moves]
        cells, kinds = np.nonzero(np.transpose(legal))
        steps, costs = np.sum(moves, axis=1), np.array([hypot(bool(a), b) for a, b in moves])
        self._graph = csr_array((costs[kinds], (cells, cells + steps[kinds])), (flat.size, flat.size))
        # A cell's legal moves, by the byte that has a bit for each.
        self._exits = np.packbits(legal, axis=0, bitorder="little").tobytes()
        self._moves = [[(int(steps[k]), float(costs[k])) for k in range(8) if byte >> k & 1] for byte in range(256)]

    def path(self, start: Cell, goal: Cell) -> np.ndarray | None:
        """A* under the octile distance: a row for each cell on the way, or `None` if there is no way."""
        first, last = self._index(start), self._index(goal)
        down, right = np.ogrid[: len(self._exits) // self._width, : self._width]
        down, right = abs(down - goal[0] - 1), abs(right - goal[1] - 1)
        ahead = (np.maximum(down, right) + (2**0.5 - 1) * np.minimum(down, right)).ravel().data
        best, parents, frontier = {first: 0.0}, dict[int, int](), [(0.0, 0.0, first)]
        while frontier:
            _, behind, cell = heappop(frontier)  # of equals, the furthest along comes first
            if cell == last:
                cells = [last]
                while cells[-1] != first:
                    cells.append(parents[cells[-1]])
                return np.transpose(np.divmod(cells[::-1], self._width)) - 1
            if -behind > best[cell]:
                continue
            for step, cost in self._moves[self._exits[cell]]:
                if (length := cost - behind) < best.get(other := cell + step, inf) - 1e-9:
                    best[other], parents[other] = length, cell
                    heappush(frontier, (length + ahead[other], -length, other))
        return None

    def lengths(self, cells: list[Cell]) -> np.ndarray:
        """Of the shortest paths between each two, in cells."""
        indices = list(map(self._index, cells))
        return np.array([dijkstra(self._graph, indices=index)[indices] for index in indices])

    def _index(self, cell: Cell) -> int:
        return int((cell[0] + 1) * self._width + cell[1] + 1)


def length(points: np.ndarray) -> float:
    return float(np.linalg.norm(np.diff(points, axis=0), axis=1).sum())
