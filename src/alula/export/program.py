"""Straight-line code over floats, from which both C and ONNX are written.

Whatever depends only on constants, such as tuned gains, is computed here and now. Products of a constant
matrix stay loops, as does all work on arrays as large as an image.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import count
from typing import Any

import numpy as np

from alula.export.operations import OPERATIONS

LOOP_FROM = 12  # elements; less is quicker written out
WIDE = 48  # elements, from which even flags, choices and sums are loops


@dataclass(frozen=True)
class Symbol:
    """A named float or flag, or one element of a named array."""

    name: str
    index: int | None = None


Value = Symbol | np.generic


@dataclass(frozen=True)
class Array:
    name: str
    size: int


@dataclass(frozen=True)
class Statement:
    """`name = operation(*operands)`: of scalars if `size` is `None`, and otherwise into an array."""

    name: str
    operation: str  # one of OPERATIONS, or "gather", "product", "take" or "scatter"
    operands: tuple[Any, ...]  # values, whole arrays as an `Array`, and constant arrays
    size: int | None = None
    flag: bool = False
    merge: str | None = None  # of a scatter: the operation that joins a value to what is there, if that is kept


@dataclass(frozen=True)
class Program:
    """Its inputs and outputs are named vectors of floats."""

    inputs: dict[str, int]
    statements: list[Statement]
    outputs: dict[str, list[Value]]


def objects(values: Any) -> np.ndarray:
    """Numbers as an array of `Value`s, each a float or a flag."""
    values = np.asarray(values)
    return _filled(values.shape, values.astype(bool if values.dtype == bool else np.float32).flat)


def elements(name: str, size: int) -> np.ndarray:
    return _filled((size,), (Symbol(name, index) for index in range(size)))


def constant(values: np.ndarray) -> bool:
    return not any(isinstance(value, Symbol) for value in values.flat)


def _filled(shape: tuple[int, ...], values: Iterable[Value]) -> np.ndarray:
    return np.fromiter(values, object).reshape(shape)


class Builder:
    """Computes with arrays of `Value`s, and keeps a statement for all that is not known yet."""

    def __init__(self) -> None:
        self._statements: list[Statement] = []
        self._known: dict[Any, Symbol] = {}
        self._sizes: dict[str, int] = {}
        self._numbers = count()

    def needed_for(self, results: Iterable[Value]) -> list[Statement]:
        needed, kept = {value.name for value in results if isinstance(value, Symbol)}, []
        for statement in reversed(self._statements):
            if statement.name in needed:
                kept.append(statement)
                needed |= {operand.name for operand in statement.operands if isinstance(operand, Symbol | Array)}
        return kept[::-1]

    def map(self, operation: str, *operands: np.ndarray, flag: bool = False) -> np.ndarray:
        """An elementwise operation, whose results are flags or floats."""
        operands = np.broadcast_arrays(*operands)
        shape, size = operands[0].shape, operands[0].size
        if size < (WIDE if flag or operation == "select_n" else LOOP_FROM) or all(map(constant, operands)):
            rows = zip(*(operand.flat for operand in operands), strict=True)
            return _filled(shape, (self._scalar(operation, row, flag) for row in rows))
        return self._array(operation, [self._whole(operand.ravel()) for operand in operands], size).reshape(shape)

    def reduce(self, operation: str, terms: np.ndarray, flag: bool = False) -> np.ndarray:
        """Over the first axis. Many terms are joined half against half."""
        if terms.size < WIDE or len(terms) == 1:
            return reduce(partial(self.map, operation, flag=flag), terms[:, None])[0, ...]
        half = len(terms) // 2
        joined = self.map(operation, terms[:half], terms[half : 2 * half], flag=flag)
        return self.reduce(operation, np.concatenate([joined, terms[2 * half :]]), flag)

    def product(self, matrix: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        """Of a constant matrix with each row."""
        operands = [matrix.astype(np.float32), self._whole(vectors.ravel(), spread=False)]
        return self._array("product", operands, len(vectors) * len(matrix)).reshape(len(vectors), -1)

    def take(self, values: np.ndarray, places: np.ndarray) -> np.ndarray:
        """The elements at these places, which are computed in flight and lie within the flattened values."""
        operands = [self._whole(each.ravel(), spread=False) for each in (values, places)]
        return self._array("take", operands, places.size).reshape(places.shape)

    def scatter(self, base: np.ndarray, places: np.ndarray, values: np.ndarray, merge: str | None) -> np.ndarray:
        """The converse of `take`."""
        operands = [self._whole(each.ravel(), spread=False) for each in (base, places, values)]
        return self._array("scatter", operands, base.size, merge).reshape(base.shape)

    def stored(self, values: Sequence[Value]) -> list[Value]:
        """As an array of their own."""
        return list(self._array("gather", values, len(values)))

    def _scalar(self, operation: str, operands: tuple[Value, ...], flag: bool) -> Value:
        if not any(isinstance(operand, Symbol) for operand in operands):
            return (np.bool_ if flag else np.float32)(OPERATIONS[operation].compute(*operands))
        if operation == "select_n" and not isinstance(operands[0], Symbol):
            return operands[1 + int(operands[0])]
        neutral = {"add": 0, "mul": 1}.get(operation)
        if neutral is not None and neutral in operands:
            return operands[1 - operands.index(neutral)]
        key = operation, operands, flag
        if key not in self._known:
            self._statements.append(Statement(f"v{next(self._numbers)}", operation, operands, flag=flag))
            self._known[key] = Symbol(self._statements[-1].name)
        return self._known[key]

    def _array(self, operation: str, operands: Sequence[Any], size: int, merge: str | None = None) -> np.ndarray:
        key = operation, size, merge, *(each.tobytes() if isinstance(each, np.ndarray) else each for each in operands)
        if key not in self._known:
            self._known[key] = Symbol(name := f"a{next(self._numbers)}")
            self._statements.append(Statement(name, operation, tuple(operands), size, merge=merge))
            self._sizes[name] = size
        return elements(self._known[key].name, size)

    def _whole(self, values: np.ndarray, spread: bool = True) -> Any:
        """A vector as one operand: a value that all its elements share, a constant array, or a stored one."""
        first = values[0]
        if spread and all(value == first for value in values):
            return first
        if constant(values):
            return values.astype(np.float32)
        stored = isinstance(first, Symbol) and self._sizes.get(first.name) == len(values)
        if not (stored and all(value == Symbol(first.name, index) for index, value in enumerate(values))):
            first = self._array("gather", list(values), len(values))[0]
        return Array(first.name, len(values))


def sources(values: Sequence[Value]) -> dict[str | None, list[int]]:
    """Where among these values the elements of each named array are, and under `None` the constants."""
    found: dict[str | None, list[int]] = {}
    for place, value in enumerate(values):
        found.setdefault(value.name if isinstance(value, Symbol) else None, []).append(place)
    return found
