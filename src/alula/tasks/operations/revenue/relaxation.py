"""Topaloglu's (2009) Lagrangian relaxation: each fare is split between its legs, and each leg is solved exactly.

Any split gives an upper bound on the expected revenue. Where no itinerary connects, it is the exact programme.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from alula.core.traces import stored_jit
from alula.tasks.operations.revenue.market import Market

CLOSED = 1e12  # the bid price of a leg that is full
ROUNDS, FIRST_STEP, LAST_STEP, MOMENTUM = 80, 0.2, 0.02, 0.6


class Relaxation(NamedTuple):
    bound: Any
    bids: Any  # [stage, leg, bookings] what one more booking costs
    parts: Any  # [stage, fare, stop] of each fare's worth


def relax(market: Market, prices: np.ndarray) -> Relaxation:
    """The first split is in proportion to these prices of the legs."""
    weights = np.where(market.routes < 0, 0, prices[market.routes] + 0.1 * market.net.mean() + 1e-9)
    shares = np.broadcast_to(weights / weights.sum(1, keepdims=True), (len(market.chances), *weights.shape))
    return jax.device_get(_relax(market, shares.astype(np.float32), np.int32(ROUNDS)))


@stored_jit
def _relax(market: Market, shares: Array, rounds: Array) -> Relaxation:
    used, worth = market.routes >= 0, jnp.maximum(market.worth, 0)[..., None]

    def improve(index: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        """At the best split, a fare's legs are equally likely to accept it."""
        shares, pace = carry
        accepted = _accepted(market, shares * worth) * used
        excess = accepted - accepted.sum(-1, keepdims=True) / used.sum(-1, keepdims=True)
        pace = MOMENTUM * pace + excess * used
        shares = jnp.maximum(shares - FIRST_STEP * (LAST_STEP / FIRST_STEP) ** (index / rounds) * pace, 0)
        return shares / shares.sum(-1, keepdims=True), pace

    if market.connected:
        shares, _ = lax.fori_loop(0, rounds, improve, (shares, jnp.zeros_like(shares)))
    values, bids = _backward(market, shares * worth, market.stride)
    bids = jnp.pad(bids, ((0, 0), (0, 0), (0, 1)), constant_values=CLOSED)
    return Relaxation(values[:, 0].sum(), bids, shares * worth)


def _by_leg(market: Market, parts: Array) -> tuple[Array, Array]:
    """[stage, slot, leg] the chances of a request in a whole stage, and the leg's part of it."""
    users = market.users.T
    chances = jnp.where(users < 0, 0, market.chances[:, users // market.routes.shape[1]])
    return market.stride * chances, parts.reshape(len(parts), -1)[:, users]


def _leaving(market: Market, steps: int) -> Array:
    """The chance of a cancellation in a step, for each count of bookings from 1."""
    return jnp.minimum(market.hazard * market.stride / steps * jnp.arange(1, market.bumped.shape[1]), 1)


def _backward(market: Market, parts: Array, steps: int) -> tuple[Array, Array]:
    """Each leg's values at the start, and its bid prices. It is exact if a stage takes a step for each period."""
    full = jnp.arange(market.bumped.shape[1] - 1) >= market.limits[:, None]

    def stage(values: Array, requests: tuple[Array, Array]) -> tuple[Array, Array]:
        chances, parts = requests

        def step(_: int, carry: tuple[Array, Array]) -> tuple[Array, Array]:
            values = carry[0]
            if market.hazard is not None:
                values -= jnp.pad(_leaving(market, steps) * jnp.diff(values), ((0, 0), (1, 0)))
            bids = jnp.where(full, CLOSED, -jnp.diff(values))
            gains = (chances[..., None] * jnp.maximum(parts[..., None] - bids, 0)).sum(0) / steps
            return values + jnp.pad(gains, ((0, 0), (0, 1))), bids

        return lax.fori_loop(0, steps, step, (values, jnp.zeros(full.shape)))

    return lax.scan(stage, -market.bump[:, None] * market.bumped, _by_leg(market, parts), reverse=True)


def _accepted(market: Market, parts: Array) -> Array:
    """[stage, fare, stop] the chance that the leg, on its own, would accept its part."""

    def stage(held: Array, now: tuple[Array, Array, Array]) -> tuple[Array, Array]:
        chances, parts, bids = now
        opened = jnp.where(parts[..., None] >= bids, held[:, :-1], 0)
        held += _moved((chances[..., None] * opened).sum(0))
        if market.hazard is not None:
            held -= _moved(_leaving(market, 1) * held[:, 1:])
        return held, opened.sum(-1)

    empty = jnp.zeros(market.bumped.shape).at[:, 0].set(1)
    _, accepted = lax.scan(stage, empty, (*_by_leg(market, parts), _backward(market, parts, 1)[1]))
    places = jnp.where(market.users < 0, market.routes.size, market.users).T
    return jnp.zeros((len(parts), market.routes.size)).at[:, places].set(accepted, mode="drop").reshape(parts.shape)


def _moved(flows: Array) -> Array:
    """The change in the chance of each count, when these flow from it to the next."""
    return jnp.pad(flows, ((0, 0), (1, 0))) - jnp.pad(flows, ((0, 0), (0, 1)))
