"""Bounds on a network over one box of inputs, by passing linear bounds backward (CROWN; Zhang et al., 2018).

They hold for the exact network, and for any evaluation of it in single precision, in any order of summation: each
neuron is given the slack of a rounded sum of its terms. This file's own rounding, in double precision, has the same
form and is 2²⁹ times smaller for each term, so one more unit of that slack covers it.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from alula.assess.proofs.relus import Layer

ROUNDOFF = 2.0**-24
ROUNDINGS = 5  # beside those of the sum: of a weight, of its product, of an input, of a scale; and one for this file
TINIEST, LARGEST = 2.0**-126, 2.0**126  # beyond these, single precision may flush to zero or overflow
MIXING = 12  # steps in which the conditions of a case are weighed


class Box(NamedTuple):
    low: Any
    high: Any


class Conditions(NamedTuple):
    """Sums that are all at most zero at a counterexample: a row for each condition of each case."""

    inputs: Any
    outputs: Any
    constant: Any


class Plane(NamedTuple):
    """Rows of linear functions of the input."""

    slopes: Array
    constant: Array

    def least(self, box: Box) -> Array:
        return self.constant + jnp.minimum(self.slopes * box.low, self.slopes * box.high).sum(-1)


class Relaxed(NamedTuple):
    """A layer's neurons over the box. Each ReLU lies between two lines."""

    slack: Array
    under: Array  # the lower line's slope
    over: Array  # the upper line's
    lift: Array  # its value at zero
    gap: Array  # the most by which the lower line is below the ReLU
    shares: Array  # how much of each neuron's range each input makes


class Examined(NamedTuple):
    floors: Array  # for each case: above zero, the box has no counterexample of it
    box: Box  # the part that may still have one
    axis: Array  # along which halving would help most
    hopeless: Array  # rounding alone is more than any halving could gain


def relax(layers: Sequence[Layer], box: Box) -> tuple[list[Relaxed], Box]:
    """Each layer's, and bounds on the outputs."""
    relaxed, values = list[Relaxed](), box
    for layer in layers:
        size = jnp.maximum(-values.low, values.high)
        count, total = (size > 0).sum() + ROUNDINGS, abs(layer.weights) @ size + abs(layer.biases)
        slack = count * (
            total * ROUNDOFF / (1 - count * ROUNDOFF) + TINIEST * (1 + size.max() + abs(layer.weights).max())
        )
        slack = jnp.where(total < LARGEST, slack, jnp.nan)
        both = Plane(
            jnp.vstack([layer.weights, -layer.weights]), jnp.concatenate([layer.biases - slack, -layer.biases - slack])
        )
        plane, _, _ = _backward(both, layers, relaxed)
        low, high = jnp.split(jnp.maximum(plane.least(box), both.least(values)), 2)
        shares = sum(jnp.split(abs(plane.slopes), 2)) * (box.high - box.low)
        values, shares = Box(low, -high), shares / (shares.sum(1, keepdims=True) + 1e-300)
        if layer.relu:
            below, above = jnp.maximum(-values.low, 0.0), jnp.maximum(values.high, 0.0)
            over = above / (above + below + 1e-300)
            relaxed.append(Relaxed(slack, 1.0 * (above > below), over, over * below, jnp.minimum(above, below), shares))
            values = Box(jnp.maximum(values.low, 0.0), above)
        else:
            relaxed.append(Relaxed(slack, ones := jnp.ones_like(slack), ones, 0 * ones, 0 * ones, shares))
    return relaxed, values


def _backward(plane: Plane, layers: Sequence[Layer], relaxed: Sequence[Relaxed]) -> tuple[Plane, Array, Array]:
    """From a plane over the last relaxed layer's values to one over the inputs, which is nowhere above it.

    Also what the relaxations lose, shared out between the inputs; and what rounding does.
    """
    slopes, constant = plane
    blame, rounding = jnp.zeros(()), jnp.zeros(())
    for layer, (slack, under, over, lift, gap, shares) in reversed(list(zip(layers, relaxed, strict=False))):
        blame += jnp.where(slopes > 0, 0.5 * slopes * gap, -slopes * lift) @ shares
        lifted, slopes = jnp.minimum(slopes, 0.0) * lift, slopes * jnp.where(slopes > 0, under, over)
        constant += (lifted + slopes * layer.biases - abs(slopes) * slack).sum(-1)
        rounding, slopes = rounding + abs(slopes) @ slack, slopes @ layer.weights
    return Plane(slopes, constant), blame, rounding


def examine(layers: Sequence[Layer], conditions: Conditions, box: Box, open_: Array) -> Examined:
    """`open_` flags the cases that are not refuted already."""
    relaxed, outputs = relax(layers, box)
    # Conditions may cancel once they are weighed together, but their rounding does not, so each first gives way by it.
    sizes = (
        abs(rows) @ jnp.maximum(-low, high) for rows, (low, high) in zip(conditions[:2], (box, outputs), strict=True)
    )
    conditions = conditions._replace(constant=conditions.constant - 1e-12 * sum(sizes, abs(conditions.constant)))

    def below(conditions: Conditions) -> tuple[Plane, Array, Array]:
        plane, blame, rounding = _backward(Plane(conditions.outputs, conditions.constant), layers, relaxed)
        return Plane(plane.slopes + conditions.inputs, plane.constant), blame, rounding

    each = below(conditions)[0]
    weights = jax.vmap(_weighed, (0, None))(each, box)
    mixed, blame, rounding = below(jax.tree.map(lambda rows: jnp.einsum("cm,cm...->c...", weights, rows), conditions))
    planes = jax.tree.map(lambda rows, one: jnp.concatenate([rows, one[:, None]], 1), each, mixed)
    least = planes.least(box)
    # Along each axis, only so far from a plane's lowest corner is it still at most zero.
    reach = jnp.where(planes.slopes != 0, -least[..., None] / planes.slopes, 0.0)
    high = jnp.where(planes.slopes > 0, jnp.minimum(box.low + reach, box.high), box.high).min(1)
    low = jnp.where(planes.slopes < 0, jnp.maximum(box.high + reach, box.low), box.low).max(1)
    floors = jnp.where(open_ & ~(low > high).any(1), least.max(1), jnp.inf)
    left = ~(floors > 0)[:, None]
    rest = Box(jnp.where(left, low, jnp.inf).min(0), jnp.where(left, high, -jnp.inf).max(0))
    worst = floors.argmin()
    gains = (blame[worst] + 0.1 * abs(mixed.slopes[worst]) * (box.high - box.low)) * (rest.high - rest.low)
    gains /= box.high - box.low + 1e-300
    return Examined(floors, rest, gains.argmax(), ~(gains.sum() > 0.01 * rounding[worst]))


def _weighed(planes: Plane, box: Box) -> Array:
    """Weights for one case's planes, whose sum has a high least value: it may be positive where none of them is."""
    scales = abs(planes.slopes) @ (box.high - box.low) + abs(planes.least(box)) + 1e-300

    def step(logits: Array, rate: Array) -> tuple[Array, tuple[Array, Array]]:
        weights = jax.nn.softmax(logits) * scales.min() / scales
        values = planes.constant + planes.slopes @ jnp.where(weights @ planes.slopes > 0, box.low, box.high)
        return logits + rate * values / scales, (weights / weights.sum(), jax.nn.softmax(logits) @ (values / scales))

    start = 4 * planes.least(box) / scales
    tried, least = lax.scan(step, start, 4 / jnp.sqrt(jnp.arange(1, MIXING + 1)))[1]
    return tried[least.argmax()]
