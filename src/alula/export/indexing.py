"""Primitives that move elements about: at no cost if the indices are known, and otherwise by a loop."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax import lax

from alula.export.program import WIDE, Builder, constant, objects

MOVES = {
    "broadcast_in_dim", "concatenate", "copy", "name", "pad", "reshape", "rev", "slice", "split", "squeeze", "stack",
    "stop_gradient", "tile", "transpose", "unstack",
}  # fmt: skip
# Each scatter, and the operation that joins a value to what is there.
SCATTERS = {"scatter": None, "scatter-add": "add", "scatter-mul": "mul", "scatter-min": "min", "scatter-max": "max"}
# Moves by index, and which of their operands are the indices.
INDEXED = dict.fromkeys(["gather", *SCATTERS], slice(1, 2)) | {
    "dynamic_slice": slice(1, None),
    "dynamic_update_slice": slice(2, None),
}


def _broadcast(x: np.ndarray, shape: Sequence[int], broadcast_dimensions: Sequence[int], **_: Any) -> np.ndarray:
    return np.broadcast_to(np.expand_dims(x, [a for a in range(len(shape)) if a not in broadcast_dimensions]), shape)


def _slice(x: np.ndarray, start_indices: Any, limit_indices: Any, strides: Any) -> np.ndarray:
    return x[tuple(map(slice, start_indices, limit_indices, strides or [1] * x.ndim))] if x.ndim else x


# The commonest moves in NumPy, as JAX compiles each anew for every shape.
QUICK: dict[str, Callable[..., np.ndarray]] = {
    "broadcast_in_dim": _broadcast,
    "concatenate": lambda *parts, dimension: np.concatenate(parts, dimension),
    "reshape": lambda x, new_sizes, dimensions, **_: x.transpose(dimensions or range(x.ndim)).reshape(new_sizes),
    "slice": _slice,
    "squeeze": lambda x, dimensions: x.squeeze(dimensions),
    "transpose": lambda x, permutation: x.transpose(permutation),
}

Arrays = Sequence[np.ndarray]


def bind(equation: Any, operands: Arrays, **changes: Any) -> list[np.ndarray]:
    results = equation.primitive.bind(*operands, **equation.params | changes)
    return list(map(np.asarray, results if equation.primitive.multiple_results else [results]))


def move(equation: Any, operands: Arrays) -> Arrays:
    """Let JAX move each element's number, then look the elements up."""
    if equation.primitive.name in QUICK:
        return [QUICK[equation.primitive.name](*operands, **equation.params)]
    parameters, indices = equation.params, INDEXED.get(equation.primitive.name, slice(0))
    filler = parameters.get("fill_value")
    pool = np.concatenate([objects([np.nan if filler is None else filler]), *(operand.ravel() for operand in operands)])
    parts = np.split(np.arange(1, len(pool), dtype=np.int32), np.cumsum([operand.size for operand in operands])[:-1])
    numbers = [part.reshape(operand.shape) for part, operand in zip(parts, operands, strict=True)]
    numbers[indices] = [operand.astype(np.int32) for operand in operands[indices]]
    moved = bind(equation, numbers, **({"fill_value": 0} if "fill_value" in parameters else {}))
    return [pool[part.ravel()].reshape(part.shape) for part in moved]


def index(builder: Builder, equation: Any, operands: Arrays) -> np.ndarray:
    name = equation.primitive.name
    if all(map(constant, operands[INDEXED[name]])) and not SCATTERS.get(name):
        return move(equation, operands)[0]
    if name == "gather":
        return _gather(builder, equation, *operands)
    if name in SCATTERS:
        return _scatter(builder, equation, *operands)
    base, starts = operands[0], np.stack(operands[INDEXED[name]])
    window = equation.params["slice_sizes"] if name == "dynamic_slice" else operands[1].shape
    start, _ = _start(builder, starts, range(base.ndim), base.shape, window)
    places = builder.map("add", objects(_numbers(base)[tuple(map(slice, window))]), start)
    return builder.take(base, places) if name == "dynamic_slice" else builder.scatter(base, places, operands[1], None)


def _gather(builder: Builder, equation: Any, values: np.ndarray, indices: np.ndarray) -> np.ndarray:
    parameters, layout = equation.params, equation.params["dimension_numbers"]
    start, inside = (
        np.expand_dims(each, layout.offset_dims)
        for each in _start(builder, indices, layout.start_index_map, values.shape, parameters["slice_sizes"])
    )
    (offsets,) = bind(equation, [_numbers(values), np.zeros(indices.shape, np.int32)], fill_value=0)
    taken = builder.take(values, builder.map("add", objects(offsets), start))
    if parameters["mode"] != lax.GatherScatterMode.FILL_OR_DROP:
        return taken
    return builder.map("select_n", inside, objects(parameters["fill_value"]), taken)


def _scatter(builder: Builder, equation: Any, base: np.ndarray, indices: np.ndarray, terms: np.ndarray) -> np.ndarray:
    layout, mode, merge = (
        equation.params["dimension_numbers"],
        equation.params["mode"],
        SCATTERS[equation.primitive.name],
    )
    sizes = iter(terms.shape[axis] for axis in layout.update_window_dims)
    single = (*layout.inserted_window_dims, *layout.operand_batching_dims)
    window = [1 if axis in single else next(sizes) for axis in range(base.ndim)]
    start, inside = (
        np.expand_dims(each, layout.update_window_dims)
        for each in _start(builder, indices, layout.scatter_dims_to_operand_dims, base.shape, window)
    )

    def scatter(terms: Any) -> Any:
        return lax.scatter_add(np.zeros(base.shape, np.float32), np.zeros(indices.shape, np.int32), terms, layout)

    # The transpose fetches, for each term, the number of the element that it goes to if every index is zero.
    (offsets,) = jax.linear_transpose(scatter, np.zeros(terms.shape, np.float32))(_numbers(base).astype(np.float32))
    places = builder.map("add", objects(offsets), start)
    if mode != lax.GatherScatterMode.CLIP:
        places = builder.map("select_n", inside, objects(base.size), places)
    result = np.concatenate([base.ravel(), objects([0.0])])  # the last element takes what is dropped
    if merge and constant(places) and terms.size < WIDE:
        for place, term in zip(places.astype(int).flat, terms.reshape(-1, 1), strict=True):
            result[place] = builder.map(merge, result[place, None], term)[0]
    else:
        result = builder.scatter(result, places, terms, merge)
    return result[:-1].reshape(base.shape)


def _start(
    builder: Builder, indices: np.ndarray, axes: Sequence[int], shape: Sequence[int], window: Sequence[int]
) -> tuple[np.ndarray, np.ndarray]:
    """The flat place at which each window starts, once moved inside the array; and whether it was inside."""
    start, inside = objects(np.zeros(indices.shape[:-1])), objects(np.ones(indices.shape[:-1], bool))
    for column, axis in enumerate(axes):
        given = indices[..., column]
        kept = builder.map("min", given, objects(shape[axis] - window[axis]))
        # Unlike `max`, this makes a zero of a NaN.
        kept = builder.map("select_n", builder.map("gt", kept, objects(0.0), flag=True), objects(0.0), kept)
        start = builder.map("add", start, builder.map("mul", kept, objects(np.prod(shape[axis + 1 :]))))
        inside = builder.map("and", inside, builder.map("eq", kept, given, flag=True), flag=True)
    return start, inside


def _numbers(values: np.ndarray) -> np.ndarray:
    return np.arange(values.size, dtype=np.int32).reshape(values.shape)
