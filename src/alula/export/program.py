"""A traced function, reduced to straight-line code over floats.

The trace is run on symbols. Whatever depends only on constants, such as tuned gains, is computed here and
now. Reshaping, slicing and stacking only move symbols about, and cost nothing. Products of a constant
matrix stay loops, as does elementwise work on their results.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import jax
import numpy as np
from jax.extend import core

from alula.core.errors import InputError
from alula.export.operations import OPERATIONS

LOOP_FROM = 12  # elements; less is quicker written out

# Primitives that call a trace of their own, and the parameter that holds it.
CALLS = {
    "jit": "jaxpr", "closed_call": "call_jaxpr", "custom_jvp_call": "call_jaxpr", "custom_vjp_call": "call_jaxpr",
    "checkpoint": "jaxpr", "remat2": "jaxpr", "custom_vmap_call": "call",
}  # fmt: skip
MOVES = {
    "broadcast_in_dim", "concatenate", "copy", "pad", "reshape", "rev", "slice", "split", "squeeze", "stack",
    "stop_gradient", "tile", "transpose", "unstack",
}  # fmt: skip
REDUCTIONS = {"reduce_sum": "add", "reduce_max": "max", "reduce_min": "min", "reduce_and": "and", "reduce_or": "or"}


@dataclass(frozen=True)
class Symbol:
    """A named float or flag, or one element of a named array."""

    name: str
    index: int | None = None


Value = Symbol | np.generic


@dataclass(frozen=True)
class Statement:
    """`name = operation(*operands)`: of scalars if `size` is `None`, and otherwise into an array."""

    name: str
    operation: str  # one of OPERATIONS, "gather" or "product"
    operands: tuple[Any, ...]  # values, whole arrays as an `Array`, and constant arrays
    size: int | None = None
    flag: bool = False


@dataclass(frozen=True)
class Array:
    name: str


def trace(function: Callable[..., Sequence[Any]], inputs: Sequence[str]) -> tuple[list[Statement], list[Value]]:
    """The statements that a function of these named floats needs, and its scalar results."""
    traced = jax.make_jaxpr(function)(*[np.float32(0)] * len(inputs))
    builder = _Builder()
    with np.errstate(all="ignore"):
        results = [r.item() for r in builder.run(traced, [_objects(Symbol(name)) for name in inputs])]
    needed, kept = {value.name for value in results if isinstance(value, Symbol)}, []
    for statement in reversed(builder.statements):
        if statement.name in needed:
            kept.append(statement)
            needed |= {operand.name for operand in statement.operands if isinstance(operand, Symbol | Array)}
    return kept[::-1], results


def _objects(values: Any) -> np.ndarray:
    """An array of `Value`s, which keeps each constant's own type."""
    if isinstance(values, Symbol):
        return np.array(values, object)
    values = np.asarray(values)
    if values.dtype == object:
        return values
    return _filled(values.shape, values.astype(bool if values.dtype == bool else np.float32).flat)


def _filled(shape: tuple[int, ...], values: Any) -> np.ndarray:
    return np.fromiter(values, object).reshape(shape)


def _constant(values: np.ndarray) -> bool:
    return not any(isinstance(value, Symbol) for value in values.flat)


class _Builder:
    def __init__(self) -> None:
        self.statements: list[Statement] = []
        self._known: dict[Any, Symbol] = {}
        self._sizes: dict[str, int] = {}
        self._numbers = count()

    def run(self, traced: Any, arguments: Sequence[np.ndarray]) -> list[np.ndarray]:
        jaxpr, constants = getattr(traced, "jaxpr", traced), getattr(traced, "consts", ())
        values = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*map(_objects, constants), *arguments], strict=True))

        def read(variable: Any) -> np.ndarray:
            return _objects(variable.val) if isinstance(variable, core.Literal) else values[variable]

        for equation in jaxpr.eqns:
            values.update(zip(equation.outvars, self._apply(equation, list(map(read, equation.invars))), strict=True))
        return list(map(read, jaxpr.outvars))

    def _apply(self, equation: Any, operands: list[np.ndarray]) -> Sequence[np.ndarray]:
        name, parameters, result = equation.primitive.name, equation.params, equation.outvars[0].aval
        flag = result.dtype == bool
        if name in CALLS:
            return self.run(parameters[CALLS[name]], operands)
        if name in MOVES:
            # Let JAX move each element's number, then look the elements up.
            pool = np.concatenate([operand.ravel() for operand in operands])
            numbers = np.split(
                np.arange(len(pool), dtype=np.int32), np.cumsum([operand.size for operand in operands])[:-1]
            )
            moved = _bind(
                equation, [part.reshape(operand.shape) for part, operand in zip(numbers, operands, strict=True)]
            )
            return [pool[part.ravel()].reshape(part.shape) for part in moved]
        if name not in OPERATIONS and all(map(_constant, operands)):
            known = [
                operand.astype(variable.aval.dtype) for operand, variable in zip(operands, equation.invars, strict=True)
            ]
            return list(map(_objects, _bind(equation, known)))
        if not (flag or np.issubdtype(result.dtype, np.floating)):
            raise InputError(
                f"this pilot cannot be exported: '{name}' makes integers, and only floats and flags are written"
            )
        if name == "convert_element_type":
            was_flag = equation.invars[0].aval.dtype == bool
            return operands if flag == was_flag else [self._map("to_flag" if flag else "to_float", operands, flag)]
        if name == "integer_pow":
            power = operands[0]
            for _ in range(abs(parameters["y"]) - 1):
                power = self._map("mul", [power, operands[0]])
            return [self._map("div", [_objects(1.0), power]) if parameters["y"] < 0 else power]
        if name in REDUCTIONS:
            axes = parameters["axes"]
            first, *others = np.moveaxis(operands[0], axes, range(len(axes))).reshape(-1, 1, *result.shape)
            for other in others:
                first = self._map(REDUCTIONS[name], [first, other], flag)
            return [first.reshape(result.shape)]
        if name == "dot_general":
            return [self._dot(operands, parameters["dimension_numbers"]).reshape(result.shape)]
        if name in OPERATIONS:
            return [self._map(name, operands, flag)]
        raise InputError(f"this pilot cannot be exported: it uses '{name}', which has no translation")

    def _map(self, operation: str, operands: Sequence[np.ndarray], flag: bool = False) -> np.ndarray:
        operands = np.broadcast_arrays(*operands)
        shape, size = operands[0].shape, operands[0].size
        if size < LOOP_FROM or flag or operation == "select_n" or all(map(_constant, operands)):
            rows = zip(*(operand.flat for operand in operands), strict=True)
            return _filled(shape, (self._scalar(operation, row, flag) for row in rows))
        return self._array(operation, tuple(self._whole(operand.ravel()) for operand in operands), size).reshape(shape)

    def _scalar(self, operation: str, operands: tuple[Value, ...], flag: bool) -> Value:
        if not any(isinstance(operand, Symbol) for operand in operands):
            return (np.bool_ if flag else np.float32)(OPERATIONS[operation].compute(*operands))
        if operation == "select_n" and not isinstance(operands[0], Symbol):
            return operands[1 + int(operands[0])]
        neutral = {"add": 0, "mul": 1}.get(operation)
        if neutral is not None and neutral in operands:
            return operands[1 - operands.index(neutral)]
        if (operation, operands) not in self._known:
            self.statements.append(Statement(f"v{next(self._numbers)}", operation, operands, flag=flag))
            self._known[operation, operands] = Symbol(self.statements[-1].name)
        return self._known[operation, operands]

    def _array(self, operation: str, operands: tuple[Any, ...], size: int) -> np.ndarray:
        name = f"a{next(self._numbers)}"
        self.statements.append(Statement(name, operation, operands, size))
        self._sizes[name] = size
        return _filled((size,), (Symbol(name, index) for index in range(size)))

    def _whole(self, values: np.ndarray, spread: bool = True) -> Any:
        """A vector as one operand: a value that all its elements share, a constant array, or a stored one."""
        first = values[0]
        if spread and all(value == first for value in values):
            return first
        if _constant(values):
            return values.astype(np.float32)
        stored = isinstance(first, Symbol) and self._sizes.get(first.name) == len(values)
        if not (stored and all(value == Symbol(first.name, index) for index, value in enumerate(values))):
            first = self._array("gather", tuple(values), len(values))[0]
        return Array(first.name)

    def _dot(self, operands: list[np.ndarray], dimensions: Any) -> np.ndarray:
        contracted, batched = dimensions
        if batched[0]:
            raise InputError("this pilot cannot be exported: it uses a batched 'dot_general', which has no translation")
        inner = int(np.prod([operands[0].shape[axis] for axis in contracted[0]]))
        left, right = (
            np.moveaxis(operand, axes, range(-len(axes), 0)).reshape(-1, inner)
            for operand, axes in zip(operands, contracted, strict=True)
        )
        if _constant(left):
            return np.stack([self._product(left, row) for row in right], axis=1)
        if _constant(right):
            return np.stack([self._product(right, row) for row in left])
        first, *others = (self._map("mul", [left[:, None, k], right[None, :, k]]) for k in range(inner))
        for other in others:
            first = self._map("add", [first, other])
        return first

    def _product(self, matrix: np.ndarray, vector: np.ndarray) -> np.ndarray:
        return self._array("product", (matrix.astype(np.float32), self._whole(vector, spread=False)), len(matrix))


def _bind(equation: Any, operands: list[np.ndarray]) -> list[np.ndarray]:
    results = equation.primitive.bind(*operands, **equation.params)
    return list(map(np.asarray, results if equation.primitive.multiple_results else [results]))
