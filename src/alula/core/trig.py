"""Trigonometry as polynomials, to within the rounding of a single-precision result near 1.

On a CPU, XLA calls the C library for these one number at a time, which also stops it vectorizing all that is fused
with them. That took a quarter of a flight step.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike
from numpy.polynomial import Chebyshev, Polynomial

PI_HEAD = 3.140625  # has so few bits that its multiples are exact


def _even(function: Callable[[np.ndarray], np.ndarray], reach: float, degree: int) -> Callable[[Array], Array]:
    """A polynomial in x² for a function that is 1 at 0, up to ±`reach`."""
    fit = Chebyshev.interpolate(lambda square: (function(square**0.5) - 1) / square, degree - 1, [0, reach**2])
    coefficients = list(map(float, fit.convert(kind=Polynomial).coef))

    def evaluate(x: Array) -> Array:
        square = x * x
        value = square * coefficients[-1]
        for coefficient in coefficients[-2::-1]:
            value = (value + coefficient) * square
        return value + 1

    return evaluate


_sine_ratio = _even(lambda x: np.sin(x) / x, np.pi / 2, 4)
_cosine = _even(np.cos, np.pi / 2, 5)
_arctan_ratio = _even(lambda x: np.arctan(x) / x, 1.0, 8)


def wrapped(angle: Array | float) -> Array:
    """Within ±π."""
    return angle - 2 * np.pi * jnp.floor(angle / (2 * np.pi) + 0.5)


def _double(*values: ArrayLike) -> bool:
    return jnp.result_type(*values) == np.float64


@jax.custom_jvp
def sincos(angle: ArrayLike) -> tuple[Array, Array]:
    if _double(angle):
        return jnp.sin(angle), jnp.cos(angle)
    halves = jnp.floor(angle * (1 / np.pi) + 0.5)
    rest = angle - halves * PI_HEAD - halves * (np.pi - PI_HEAD)
    sign = 1 - 2 * (halves - 2 * jnp.floor(0.5 * halves))
    return sign * rest * _sine_ratio(rest), sign * _cosine(rest)


@sincos.defjvp
def _sincos_change(angle: tuple[Array], change: tuple[Array]) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
    sine, cosine = sincos(*angle)
    return (sine, cosine), (cosine * change[0], -sine * change[0])


@jax.custom_jvp
def arctan2(y: ArrayLike, x: ArrayLike) -> Array:
    if _double(y, x):
        return jnp.arctan2(y, x)
    rise, run = jnp.abs(y), jnp.abs(x)
    steep = rise > run
    slope = jnp.where(steep, run, rise) / (jnp.where(steep, rise, run) + 1e-37)
    angle = slope * _arctan_ratio(slope)
    angle = jnp.where(steep, np.pi / 2 - angle, angle)
    angle = jnp.where(jnp.less(x, 0), np.pi - angle, angle)
    return jnp.where(jnp.less(y, 0), -angle, angle)


@arctan2.defjvp
def _arctan2_change(point: tuple[Array, Array], change: tuple[Array, Array]) -> tuple[Array, Array]:
    (y, x), (dy, dx) = point, change
    scale = 1 / (x * x + y * y)
    return arctan2(y, x), (x * scale) * dy - (y * scale) * dx
