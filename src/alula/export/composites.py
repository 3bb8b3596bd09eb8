"""Primitives that are exported as simpler ones. Each function takes its primitive's operands and parameters."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax


def _first_best(best: Callable[..., Array], x: Array, *, axes: Sequence[int], index_dtype: Any) -> list[Array]:
    (axis,) = axes
    x, places = x.astype(float), lax.broadcasted_iota(float, x.shape, axis)
    return [jnp.where(x == best(x, axis, keepdims=True), places, x.shape[axis] - 1).min(axis).astype(index_dtype)]


def _top_k(x: Array, *, k: int, axis: int = -1, is_stable: bool = True) -> list[Array]:
    places, left, found = lax.broadcasted_iota(int, x.shape, axis % x.ndim), jnp.ones(x.shape, bool), []
    for _ in range(k):
        best = jnp.where(left, x, -jnp.inf).max(axis, keepdims=True)
        place = jnp.argmax(left & (x == best), axis, keepdims=True)
        left &= places != place
        found.append((best.astype(x.dtype), place))
    return [jnp.concatenate(parts, axis) for parts in zip(*found, strict=True)]


def _sort(*operands: Array, dimension: int, is_stable: bool, num_keys: int) -> list[Array]:
    """Each element's rank is the number of those that come before it, so the work grows with the square."""
    rows = [jnp.moveaxis(each, dimension, -1) for each in operands]
    before: Any = np.tri(rows[0].shape[-1], k=-1, dtype=bool)
    for key in reversed(rows[:num_keys]):
        before = (key[..., None, :] < key[..., None]) | ((key[..., None, :] == key[..., None]) & before)
    ranks = before.sum(-1)
    return [jnp.moveaxis(jnp.put_along_axis(row, ranks, row, -1, inplace=False), -1, dimension) for row in rows]


def _windows(
    x: Array, filler: float, sizes: Sequence[int], strides: Sequence[int], padding: Any, gaps: Any, spacing: Any
) -> Array:
    """Each window's elements, along a new first axis."""
    x = lax.pad(x, jnp.array(filler, x.dtype), [(*edges, gap - 1) for edges, gap in zip(padding, gaps, strict=True)])
    spans = np.subtract(x.shape, np.subtract(sizes, 1) * spacing)
    corners = (np.multiply(corner, spacing) for corner in np.ndindex(*sizes))
    return jnp.stack([lax.slice(x, corner.tolist(), (corner + spans).tolist(), strides) for corner in corners])


def _pool(join: Callable[..., Array], filler: float, x: Array, **window: Any) -> list[Array]:
    keys = "window_dimensions", "window_strides", "padding", "base_dilation", "window_dilation"
    return [join(_windows(x, filler, *(window[key] for key in keys)), 0)]


def _convolve(x: Array, kernel: Array, **given: Any) -> list[Array]:
    inputs, kernels, outputs = given["dimension_numbers"]
    x, kernel, groups = x.transpose(inputs), kernel.transpose(kernels), given["feature_group_count"]
    sizes, strides, gaps, spacing = (
        (1, 1, *each)
        for each in (kernel.shape[2:], given["window_strides"], given["lhs_dilation"], given["rhs_dilation"])
    )
    patches = _windows(x, 0.0, sizes, strides, [(0, 0), (0, 0), *given["padding"]], gaps, spacing)
    patches = patches.reshape(len(patches), len(x), groups, -1, *patches.shape[3:])
    result = jnp.einsum("wngi...,goiw->ngo...", patches, kernel.reshape(groups, -1, kernel.shape[1], len(patches)))
    return [result.reshape(len(x), -1, *result.shape[3:]).transpose(np.argsort(outputs))]


COMPOSITES: dict[str, Callable[..., list[Array]]] = {
    "argmax": partial(_first_best, jnp.max),
    "argmin": partial(_first_best, jnp.min),
    "top_k": _top_k,
    "sort": _sort,
    "reduce_window_max": partial(_pool, jnp.max, -np.inf),
    "reduce_window_min": partial(_pool, jnp.min, np.inf),
    "reduce_window_sum": partial(_pool, jnp.sum, 0.0),
    "conv_general_dilated": _convolve,
}
