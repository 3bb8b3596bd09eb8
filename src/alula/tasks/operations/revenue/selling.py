"""Selling one departure's seats. Its key fixes every request and cancellation, whatever is sold."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from alula.core import noise
from alula.core.traces import stored_jit
from alula.tasks.operations.revenue.market import Market


class Books(NamedTuple):
    held: Any  # [leg] bookings
    sales: Any  # [period] the fare that was sold, if it stands, or -1; `None` where nobody cancels
    revenue: Any

    @staticmethod
    def empty(market: Market, *shape: int) -> "Books":
        sales = None if market.hazard is None else np.full((*shape, market.periods), -1, np.int16)
        return Books(np.zeros((*shape, len(market.seats)), np.int32), sales, np.zeros(shape, np.float32))


class Request(NamedTuple):
    period: Array
    stage: Array
    fare: Array  # the dearest that the customer would pay
    made: Array  # in some periods there is none
    cancelled: Array  # the period whose booking, if it has one, is cancelled next

    @staticmethod
    def of(market: Market, key: Array, period: Array) -> "Request":
        stage, (which, whose) = period // market.stride, noise.uniform(noise.fold(key[None], period), 2)[:, 0]
        fare = jnp.searchsorted(market.cumulative[stage], which, method="scan")
        cancelled = period if market.hazard is None else jnp.minimum(whose / market.hazard, period + 1).astype(int)
        return Request(period, stage, jnp.minimum(fare, len(market.routes) - 1), fare < len(market.routes), cancelled)


class Control(Protocol):
    def opens(self, market: Market, stage: Array, held: Array, fares: Array) -> Array:
        """Which of these fares, which share their legs, are for sale."""


class BidPrices(NamedTuple):
    table: Any  # [stage, leg, bookings]

    def bid(self, market: Market, stage: Array, held: Array, fare: Array) -> Array:
        legs = market.routes[fare]
        return jnp.where(legs < 0, 0, self.table[stage, legs, held[legs]]).sum()

    def opens(self, market: Market, stage: Array, held: Array, fares: Array) -> Array:
        return market.worth[stage, fares] >= self.bid(market, stage, held, fares[0])


def sell(market: Market, books: Books, request: Request, opens: Callable[[Array], Array]) -> Books:
    """The customer buys the cheapest of their fares that is open. No control can pass a leg's limit."""
    fares, legs = market.ladders[request.fare], market.routes[request.fare]
    offered, room = opens(fares), ((books.held[legs] < market.limits[legs]) | (legs < 0)).all()
    sold, fare = request.made & room & offered.any(), fares[offered.argmax()]
    held, sales = _counted(books.held, legs, sold.astype(int)), books.sales
    if sales is not None:
        sales = sales.at[request.period].set(jnp.where(sold, fare, -1).astype(sales.dtype))
        lost = sales.at[request.cancelled].get(mode="fill", fill_value=-1)
        held = _counted(held, market.routes[lost], -(lost >= 0).astype(int))
        sales = sales.at[request.cancelled].set(-1, mode="drop")
    return Books(held, sales, books.revenue + sold * market.net[request.stage, fare])


def serve(market: Market, control: Control, books: Books, request: Request) -> Books:
    return sell(market, books, request, lambda fares: control.opens(market, request.stage, books.held, fares))


def settled(market: Market, books: Books) -> dict[str, Any]:
    """At departure, with the denied boardings that are expected of these bookings."""
    bumped = market.bumped[np.arange(len(market.seats)), books.held]
    flown = (market.show * books.held - bumped).sum(-1)
    load = flown / (market.seats.sum() + 1e-9)
    return {"revenue": books.revenue - bumped @ market.bump, "load_factor": load, "denied": bumped.sum(-1)}


@stored_jit
def sell_between(market: Market, control: Control, own: Any, books: Books, keys: Array, span: Array) -> Books:
    """For a batch of departures, from one period up to another. Without a `control`, each has its `own`."""

    def one(own: Any, books: Books, key: Array) -> Books:
        def step(period: Array, books: Books) -> Books:
            return serve(market, control or own, books, Request.of(market, key, period))

        return lax.fori_loop(span[0], span[1], step, books)

    return jax.vmap(one)(own, books, keys)


def _counted(held: Array, legs: Array, change: Array) -> Array:
    return held.at[legs].add(change * (legs >= 0))
