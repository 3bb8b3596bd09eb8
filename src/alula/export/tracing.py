"""From a JAX function to a program: its trace is run on symbols, by a rule for each kind of primitive.

Reshaping, slicing and stacking only move symbols about, and cost nothing. A scan is written out step by
step, and both sides of a branch are computed.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from itertools import accumulate
from typing import Any

import jax
import numpy as np
from jax.extend import core

from alula.core.errors import InputError
from alula.export.composites import COMPOSITES
from alula.export.indexing import INDEXED, MOVES, Arrays, bind, index, move
from alula.export.operations import OPERATIONS
from alula.export.program import WIDE, Builder, Program, constant, elements, objects

LONGEST_LOOP = 1000

# Primitives that call a trace of their own, and the parameter that holds it.
CALLS = {
    "jit": "jaxpr", "closed_call": "call_jaxpr", "custom_jvp_call": "call_jaxpr", "custom_vjp_call": "call_jaxpr",
    "checkpoint": "jaxpr", "remat2": "jaxpr", "custom_vmap_call": "call",
}  # fmt: skip
REDUCTIONS = {
    "reduce_sum": "add", "reduce_prod": "mul", "reduce_max": "max", "reduce_min": "min", "reduce_and": "and",
    "reduce_or": "or",
}  # fmt: skip
RUNNING = {"cumsum": "add", "cumprod": "mul", "cummax": "max", "cummin": "min"}
CONVERSIONS = {
    ("b", "f"): "to_float", ("b", "i"): "to_float", ("f", "b"): "to_flag", ("i", "b"): "to_flag", ("f", "i"): "trunc",
}  # fmt: skip
# Integers are held as floats. These give the same on either, below 2²⁴.
EXACT = {
    "abs", "add", "clamp", "cumsum", "max", "min", "mul", "neg", "reduce_max", "reduce_min", "reduce_sum", "rem",
    "select_n", "sign", "sub",
}  # fmt: skip


def trace(function: Callable[..., Mapping[str, Any]], inputs: dict[str, int]) -> Program:
    """`function` takes a vector for each of `inputs`, in order, and gives its results by name, each a tree."""
    traced, shapes = jax.make_jaxpr(function, return_shape=True)(*(np.zeros(n, np.float32) for n in inputs.values()))
    builder = Builder()
    with np.errstate(all="ignore"):
        results = _run(builder, traced, [elements(name, size) for name, size in inputs.items()])
    trees = jax.tree.unflatten(jax.tree.structure(shapes), results)
    outputs = {name: [value for leaf in jax.tree.leaves(tree) for value in leaf.flat] for name, tree in trees.items()}
    outputs |= {name: builder.stored(values) for name, values in outputs.items() if len(values) > 2 * WIDE}
    return Program(inputs, builder.needed_for(value for values in outputs.values() for value in values), outputs)


def _refusal(name: str, how: str = "") -> InputError:
    return InputError(f"this pilot cannot be exported: it uses '{name}'{how}, which has no translation")


def _run(builder: Builder, traced: Any, arguments: Arrays) -> list[np.ndarray]:
    jaxpr, constants = getattr(traced, "jaxpr", traced), getattr(traced, "consts", ())
    values = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*map(objects, constants), *arguments], strict=True))

    def read(variable: Any) -> np.ndarray:
        return objects(variable.val) if isinstance(variable, core.Literal) else values[variable]

    for equation in jaxpr.eqns:
        results = _apply(builder, equation, list(map(read, equation.invars)))
        values.update(zip(equation.outvars, results, strict=True))
    return list(map(read, jaxpr.outvars))


def _apply(builder: Builder, equation: Any, operands: Arrays) -> Arrays:
    name = equation.primitive.name
    if name in CALLS:
        return _run(builder, equation.params[CALLS[name]], operands)
    if name == "cond":
        branches = [_run(builder, branch, operands[1:]) for branch in equation.params["branches"]]
        return [_select(builder, operands[0], cases) for cases in zip(*branches, strict=True)]
    if name == "scan":
        return _scan(builder, equation, operands)
    if not equation.outvars:
        return []  # as for a debugging print
    if name in MOVES:
        return move(equation, operands)

    kind = equation.outvars[0].aval.dtype
    if not isinstance(kind, np.dtype) or kind.kind not in "bifu":  # such as random keys and complex numbers
        raise _refusal(name, f" to make {kind}")
    whole = kind.kind in "iu"
    if (whole or name not in OPERATIONS) and all(map(constant, operands)):
        return list(map(objects, bind(equation, _typed(equation, operands))))
    if name in INDEXED:
        return [index(builder, equation, operands)]
    if name in COMPOSITES and equation.params.get("batch_group_count", 1) == 1:
        shapes = (jax.ShapeDtypeStruct(each.aval.shape, each.aval.dtype) for each in equation.invars)
        return _run(builder, jax.make_jaxpr(partial(COMPOSITES[name], **equation.params))(*shapes), operands)
    if whole and name == "div":
        return [builder.map("trunc", builder.map("div", *operands))]
    if name == "convert_element_type" and kind.kind != "u":
        return [_convert(builder, equation.invars[0].aval.dtype, kind, operands[0])]
    if whole and name not in EXACT:
        raise _refusal(name, " to make integers")
    return [_compute(builder, equation, operands)]


def _compute(builder: Builder, equation: Any, operands: Arrays) -> np.ndarray:
    name, parameters, result = equation.primitive.name, equation.params, equation.outvars[0].aval
    flag, first = result.dtype.kind == "b", operands[0]
    if name == "select_n":
        return _select(builder, first, operands[1:], flag)
    if name == "clamp":
        return builder.map("min", builder.map("max", operands[1], first), operands[2])
    if name == "round":
        return builder.map("round_even" if parameters["rounding_method"] else "round_away", first)
    if name == "integer_pow":
        power = reduce(partial(builder.map, "mul"), [first] * abs(parameters["y"]) or [objects(np.ones(first.shape))])
        return builder.map("div", objects(1.0), power) if parameters["y"] < 0 else power
    if name in REDUCTIONS:
        axes = parameters["axes"]
        terms = np.moveaxis(first, axes, range(len(axes))).reshape(-1, *result.shape)
        return builder.reduce(REDUCTIONS[name], terms, flag)
    if name in RUNNING:
        way = -1 if parameters["reverse"] else 1
        parts = np.split(first, first.shape[parameters["axis"]], parameters["axis"])[::way]
        return np.concatenate(list(accumulate(parts, partial(builder.map, RUNNING[name])))[::way], parameters["axis"])
    if name == "dot_general":
        return _dot(builder, operands, parameters["dimension_numbers"]).reshape(result.shape)
    if name in OPERATIONS:
        return builder.map(name, *operands, flag=flag)
    raise _refusal(name)


def _convert(builder: Builder, given: np.dtype, wanted: np.dtype, values: np.ndarray) -> np.ndarray:
    operation = CONVERSIONS.get((given.kind, wanted.kind))
    return builder.map(operation, values, flag=wanted.kind == "b") if operation else values


def _select(builder: Builder, which: np.ndarray, cases: Arrays, flag: bool = False) -> np.ndarray:
    if len(cases) == 2:
        return builder.map("select_n", which, *cases, flag=flag)
    chosen = cases[0]
    for number, case in enumerate(cases[1:], start=1):
        chosen = builder.map("select_n", builder.map("eq", which, objects(number), flag=True), chosen, case, flag=flag)
    return chosen


def _scan(builder: Builder, equation: Any, operands: Arrays) -> Arrays:
    body, length, way = equation.params["jaxpr"], equation.params["length"], -1 if equation.params["reverse"] else 1
    if not 0 < length <= LONGEST_LOOP:
        raise _refusal("scan", f" of {length} steps, outside 1 to {LONGEST_LOOP}")
    # JAX's versions record these counts differently, but what is scanned always has one more axis than in the body.
    whole = sum(operand.ndim == inner.ndim for operand, inner in zip(operands, body.in_avals, strict=True))
    carried = sum(outer.aval.ndim == inner.ndim for outer, inner in zip(equation.outvars, body.out_avals, strict=True))
    fixed, carry, rows = operands[: whole - carried], operands[whole - carried : whole], []
    for step in range(length)[::way]:
        results = _run(builder, body, [*fixed, *carry, *(operand[step, ...] for operand in operands[whole:])])
        carry = results[:carried]
        rows.append(results[carried:])
    return [*carry, *map(np.stack, zip(*rows[::way], strict=True))]


def _dot(builder: Builder, operands: Arrays, dimensions: Any) -> np.ndarray:
    def matrices(operand: np.ndarray, contracted: Sequence[int], batched: Sequence[int]) -> np.ndarray:
        free = [axis for axis in range(operand.ndim) if axis not in (*contracted, *batched)]
        groups = batched, free, contracted
        sizes = [int(np.prod([operand.shape[axis] for axis in group])) for group in groups]
        return operand.transpose([axis for group in groups for axis in group]).reshape(sizes)

    def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        if constant(left):
            return builder.product(left, right).T
        if constant(right):
            return builder.product(right, left)
        return builder.reduce("add", builder.map("mul", left.T[:, :, None], right.T[:, None]))

    return np.stack(list(map(product, *map(matrices, operands, *dimensions))))


def _typed(equation: Any, constants: Arrays) -> list[np.ndarray]:
    return [operand.astype(variable.aval.dtype) for operand, variable in zip(constants, equation.invars, strict=True)]
