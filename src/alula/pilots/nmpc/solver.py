"""Least-squares optimal control with bounded inputs, by Gauss-Newton steps. It knows nothing of flight.

A step is one of control-limited iterative LQR (Tassa, Mansard and Todorov, 2014): a Riccati sweep backwards, with a
box-constrained quadratic program at each knot, then a search along the step under the feedback that the sweep gave.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float

from alula.core.spatial import Scalar, clip, total
from alula.pilots.matrices import Matrix, invert

# Shares of the Newton step, tried side by side. With zero among them, it can stall just short of a bound.
STRIDES = np.array([1.0, 0.4, 0.1, 0.02], np.float32)
ACTIVE_SETS = 2  # tried at each knot; the warm start leaves few bounds to change
DAMPING = 1e-4  # of the inputs' own curvature, against rounding in single precision


class Problem(NamedTuple):
    """Minimize the sum of the squared residuals of all knots, with each input within its bounds."""

    stage: Callable[[Array, Array, Any], tuple[list[Scalar], list[Scalar]]]  # to next state and residuals
    start: Float[Array, " state"]
    knots: Any  # a tree with a row for each
    lower: Float[np.ndarray, "knots inputs"]
    upper: Float[np.ndarray, "knots inputs"]


class Trajectory(NamedTuple):
    """As a guess, its states need not follow from its inputs."""

    inputs: Float[Array, "knots inputs"]
    states: Float[Array, "knots state"]  # after each knot's inputs


class Law(NamedTuple):
    """How a knot's inputs should change: by `step`, and by `gain` times the change of its state."""

    step: Float[Array, " inputs"]
    gain: Float[Array, "inputs state"]


def solve(problem: Problem, guess: Trajectory, iterations: int) -> tuple[Trajectory, Array]:
    """The trajectory after so many steps, and its cost, which is infinite if it diverged."""

    def improve(_: int, best: tuple[Trajectory, Array]) -> tuple[Trajectory, Array]:
        guess = best[0]
        before = jnp.concatenate([problem.start[None], guess.states[:-1]])
        laws = _sweep(problem, guess, before)
        tried, costs = jax.vmap(lambda stride: _follow(problem, guess.inputs, before, laws, stride))(STRIDES)
        costs = jnp.where(jnp.isnan(costs), jnp.inf, costs)
        return jax.tree.map(lambda each: each[costs.argmin()], (tried, costs))

    return lax.fori_loop(0, iterations, improve, (guess, jnp.zeros(())))


def _sweep(problem: Problem, guess: Trajectory, before: Array) -> Law:
    """Each knot's law, from the last to the first."""
    size = len(problem.start)

    def back(value: tuple[Array, Matrix], row: tuple[Any, ...]) -> tuple[tuple[Array, Matrix], Law]:
        (slope, curvature), (state, inputs, guessed, knot, lower, upper) = value, row

        def stage(point: Array) -> tuple[Any, Any]:
            results = problem.stage(point[:size], point[size:], knot)
            return results, results

        rows = jax.jacfwd(stage, has_aux=True)(jnp.concatenate([state, inputs]))
        (motion, change), (after, residuals) = (map(jnp.stack, pair) for pair in rows)
        gradient = _dot(residuals, change) + _dot(slope + _dot(after - guessed, curvature), motion)
        hessian = _dot(change, change) + _dot(motion, _dot(curvature, motion))
        own, cross = hessian[size:, size:], hessian[size:, :size]
        step, inverse = _box_minimum(own, gradient[size:], lower - inputs, upper - inputs)
        gain = -_dot(inverse, cross)
        slope = gradient[:size] + _dot(step, cross) + _dot(gradient[size:] + _dot(step, own), gain)
        return (slope, hessian[:size, :size] + _dot(cross, gain)), Law(step, gain)

    rows = before, guess.inputs, guess.states, problem.knots, problem.lower, problem.upper
    return lax.scan(back, (jnp.zeros(size), jnp.zeros((size, size))), rows, reverse=True)[1]


def _follow(problem: Problem, inputs: Array, before: Array, laws: Law, stride: Array) -> tuple[Trajectory, Array]:
    def forward(state: Array, row: tuple[Any, ...]) -> tuple[Array, tuple[Trajectory, Scalar]]:
        inputs, guessed, law, knot, lower, upper = row
        inputs = clip(inputs + stride * law.step + law.gain @ (state - guessed), lower, upper)
        values, residuals = problem.stage(state, inputs, knot)
        after = jnp.stack(values)
        return after, (Trajectory(inputs, after), total(residual * residual for residual in residuals))

    rows = inputs, before, laws, problem.knots, problem.lower, problem.upper
    trajectory, costs = lax.scan(forward, problem.start, rows)[1]
    return trajectory, jnp.sum(costs)


def _box_minimum(hessian: Matrix, gradient: Array, lower: Array, upper: Array) -> tuple[Array, Matrix]:
    """The minimum of a quadratic in a box about zero, and the inverse of the Hessian of what no bound holds."""
    identity = np.eye(len(gradient), dtype=np.float32)
    hessian = hessian * (1 + DAMPING * identity)

    def newton(_: int, last: tuple[Array, Matrix]) -> tuple[Array, Matrix]:
        point = last[0]
        slope = gradient + _dot(point, hessian)
        free = ~(((point <= lower) & (slope > 0)) | ((point >= upper) & (slope < 0)))
        both = free[:, None] & free
        inverse = jnp.where(both, invert(jnp.where(both, hessian, identity)), 0.0)
        return clip(point - _dot(slope, inverse), lower, upper), inverse

    return lax.fori_loop(0, ACTIVE_SETS, newton, (jnp.zeros_like(gradient), jnp.zeros_like(hessian)))


def _dot(left: Array, right: Matrix) -> Array:
    """`left.T @ right`, as a sum over rows. On matrices this small, XLA's own product is several times slower."""
    left, right = lax.optimization_barrier((left, right))  # or XLA would work each out anew for every term
    terms = [left[row][..., None] * right[row] for row in range(len(right))]
    return total(total(terms[first : first + 4]) for first in range(0, len(terms), 4))  # short chains run side by side
