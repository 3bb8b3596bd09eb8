"""The elementwise operations that a pilot may use, mostly by JAX's names for them."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Operation(NamedTuple):
    compute: Callable[..., Any]  # on constants
    c: str
    onnx: str | Callable[..., Any]  # an operator, or a formula of operators, which its first argument makes


def _infix(compute: Callable[..., Any], sign: str, onnx: str | Callable[..., Any]) -> Operation:
    return Operation(compute, f"{{0}} {sign} {{1}}", onnx)


def _logical(compute: Callable[..., Any], sign: str, onnx: str) -> Operation:
    """A flag in an array is a float."""
    return Operation(compute, f"(int){{0}} {sign} (int){{1}}", onnx)


def _library(name: str, compute: Callable[..., Any], onnx: str | Callable[..., Any] | None = None) -> Operation:
    """A function of one argument that <math.h> has."""
    return Operation(compute, f"{name}f({{0}})", onnx or name.capitalize())


def _atan2(op: Any, y: Any, x: Any) -> Any:
    angle = op.Atan(op.Where(op.Equal(y, 0.0), y, op.Div(y, op.Abs(x))))
    behind, below = (op.Less(op.Reciprocal(value), 0.0) for value in (x, y))  # true of a negative zero too
    return op.Where(behind, op.Sub(op.Where(below, -np.pi, np.pi), angle), angle)


def _odd(formula: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """The odd function that follows `formula` above zero."""
    return lambda op, x: op.Mul(op.Sign(x), formula(op, op.Abs(x)))


OPERATIONS = {
    "add": _infix(np.add, "+", "Add"),
    "add_any": _infix(np.add, "+", "Add"),
    "sub": _infix(np.subtract, "-", "Sub"),
    "mul": _infix(np.multiply, "*", "Mul"),
    "div": _infix(np.divide, "/", "Div"),
    "lt": _infix(np.less, "<", "Less"),
    "le": _infix(np.less_equal, "<=", "LessOrEqual"),
    "gt": _infix(np.greater, ">", "Greater"),
    "ge": _infix(np.greater_equal, ">=", "GreaterOrEqual"),
    "eq": _infix(np.equal, "==", "Equal"),
    "ne": _infix(np.not_equal, "!=", lambda op, a, b: op.Not(op.Equal(a, b))),
    "and": _logical(np.logical_and, "&", "And"),
    "or": _logical(np.logical_or, "|", "Or"),
    "xor": _logical(np.logical_xor, "!=", "Xor"),
    "not": Operation(np.logical_not, "!{0}", "Not"),
    "neg": Operation(np.negative, "-{0}", "Neg"),
    "square": Operation(np.square, "{0} * {0}", lambda op, x: op.Mul(x, x)),
    # Unlike fmaxf and fminf, these hand on a NaN, as JAX does.
    "max": Operation(np.maximum, "{0} > {1} || isnan({0}) ? {0} : {1}", "Max"),
    "min": Operation(np.minimum, "{0} < {1} || isnan({0}) ? {0} : {1}", "Min"),
    "sign": Operation(np.sign, "{0} > 0.0f ? 1.0f : {0} < 0.0f ? -1.0f : {0}", "Sign"),
    "select_n": Operation(
        lambda which, no, yes: yes if which else no,
        "{0} ? {2} : {1}",
        lambda op, which, no, yes: op.Where(which, yes, no),
    ),
    "to_float": Operation(np.float32, "{0} ? 1.0f : 0.0f", lambda op, x: op.Where(x, 1.0, 0.0)),
    "to_flag": Operation(np.bool_, "{0} != 0.0f", lambda op, x: op.Not(op.Equal(x, 0.0))),
    "is_finite": Operation(np.isfinite, "isfinite({0}) != 0", lambda op, x: op.Less(op.Abs(x), np.inf)),
    "rsqrt": Operation(lambda x: 1 / np.sqrt(x), "1.0f / sqrtf({0})", lambda op, x: op.Reciprocal(op.Sqrt(x))),
    "logistic": Operation(lambda x: 1 / (1 + np.exp(-x)), "1.0f / (1.0f + expf(-{0}))", "Sigmoid"),
    "atan2": Operation(np.arctan2, "atan2f({0}, {1})", _atan2),
    "pow": Operation(np.power, "powf({0}, {1})", "Pow"),
    "rem": Operation(np.fmod, "fmodf({0}, {1})", lambda op, a, b: op.Mod(a, b, fmod=1)),
    "abs": _library("fabs", np.abs, "Abs"),
    "round_even": _library("rint", np.rint, "Round"),
    "round_away": _library(
        "round", lambda x: np.trunc(x + np.copysign(0.5, x)), _odd(lambda op, x: op.Floor(op.Add(x, 0.5)))
    ),
    "trunc": _library("trunc", np.trunc, _odd(lambda op, x: op.Floor(x))),
    "cbrt": _library("cbrt", np.cbrt, _odd(lambda op, x: op.Pow(x, 1 / 3))),
    "exp2": _library("exp2", np.exp2, lambda op, x: op.Pow(2.0, x)),
    "expm1": _library("expm1", np.expm1, lambda op, x: op.Sub(op.Exp(x), 1.0)),
    "log1p": _library("log1p", np.log1p, lambda op, x: op.Log(op.Add(x, 1.0))),
    "erf": _library("erf", math.erf),
    "erfc": _library("erfc", math.erfc, lambda op, x: op.Sub(1.0, op.Erf(x))),
    **{
        name: _library(name, getattr(np, name))
        for name in (
            "sqrt", "exp", "log", "floor", "ceil", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh",
            "asinh", "acosh", "atanh",
        )
    },
}  # fmt: skip
