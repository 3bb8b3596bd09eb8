"""The elementwise operations that a pilot may use, by JAX's names for them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Operation(NamedTuple):
    compute: Callable[..., Any]  # on constants
    c: str


def _infix(compute: Callable[..., Any], sign: str) -> Operation:
    return Operation(compute, f"{{0}} {sign} {{1}}")


OPERATIONS = {
    "add": _infix(np.add, "+"),
    "sub": _infix(np.subtract, "-"),
    "mul": _infix(np.multiply, "*"),
    "div": _infix(np.divide, "/"),
    "lt": _infix(np.less, "<"),
    "le": _infix(np.less_equal, "<="),
    "gt": _infix(np.greater, ">"),
    "ge": _infix(np.greater_equal, ">="),
    "eq": _infix(np.equal, "=="),
    "ne": _infix(np.not_equal, "!="),
    "and": _infix(np.logical_and, "&"),
    "or": _infix(np.logical_or, "|"),
    "not": Operation(np.logical_not, "!{0}"),
    "neg": Operation(np.negative, "-{0}"),
    "square": Operation(np.square, "{0} * {0}"),
    # Unlike fmaxf and fminf, these hand on a NaN, as JAX does.
    "max": Operation(np.maximum, "{0} > {1} || isnan({0}) ? {0} : {1}"),
    "min": Operation(np.minimum, "{0} < {1} || isnan({0}) ? {0} : {1}"),
    "sign": Operation(np.sign, "{0} > 0.0f ? 1.0f : {0} < 0.0f ? -1.0f : {0}"),
    "select_n": Operation(lambda which, no, yes: yes if which else no, "{0} ? {2} : {1}"),
    "to_float": Operation(np.float32, "{0} ? 1.0f : 0.0f"),
    "to_flag": Operation(np.bool_, "{0} != 0.0f"),
    "is_finite": Operation(np.isfinite, "isfinite({0}) != 0"),
    "rsqrt": Operation(lambda x: 1 / np.sqrt(x), "1.0f / sqrtf({0})"),
    "logistic": Operation(lambda x: 1 / (1 + np.exp(-x)), "1.0f / (1.0f + expf(-{0}))"),
    "abs": Operation(np.abs, "fabsf({0})"),
    "atan2": Operation(np.arctan2, "atan2f({0}, {1})"),
    "pow": Operation(np.power, "powf({0}, {1})"),
    "asin": Operation(np.arcsin, "asinf({0})"),
    "acos": Operation(np.arccos, "acosf({0})"),
    "atan": Operation(np.arctan, "atanf({0})"),
    **{
        name: Operation(getattr(np, name), f"{name}f({{0}})")
        for name in ("sqrt", "exp", "expm1", "log", "log1p", "sin", "cos", "tan", "tanh", "floor", "ceil")
    },
}
