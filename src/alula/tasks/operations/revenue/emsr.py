"""EMSR-b (Belobaba, 1992): nested booking limits on each leg.

On a network a fare counts on a leg for what is left after the linear programme's prices of its other legs. A family's
fares count for their marginal revenues.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.special import ndtri

from alula.tasks.operations.revenue.market import Market, onward

REVISIONS = 50  # of the limits, over the horizon


def protection_levels(fares: np.ndarray, means: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """The seats to keep from each fare for those before it. Fares fall along the last axis."""
    mean, variance, revenue = (np.cumsum(each, -1) - each for each in (means, variances, means * fares))
    with np.errstate(divide="ignore", invalid="ignore"):
        levels = mean + np.sqrt(variance) * ndtri(np.clip(1 - fares * mean / revenue, 1e-9, 1 - 1e-9))
    levels = np.where(fares > 0, np.maximum(np.nan_to_num(levels), 0), np.inf)
    return np.round(np.maximum.accumulate(levels, -1))


class BookingLimits(NamedTuple):
    limits: Any  # [revision, fare, stop] the bookings on the leg at which the fare closes

    @staticmethod
    def of(market: Market, prices: np.ndarray, caution: float, protection: float) -> "BookingLimits":
        """`caution` scales the prices of the other legs, and `protection` the levels."""
        stages = np.arange(REVISIONS) * len(market.chances) // REVISIONS
        requests, fares = market.stride * market.chances, market.users // market.routes.shape[1]
        means, variances, revenue = (onward(requests * each)[stages] for each in (1, 1 - market.chances, market.worth))
        worth = np.where(means > 0, revenue / (means + 1e-30), market.worth[stages])
        flying = onward(requests * market.kept[:, None])[stages] / (means + 1e-30)
        others = np.where(market.routes < 0, 0, prices[market.routes]).sum(1)[fares] - prices[:, None]
        values = np.where(market.users < 0, 0, worth[:, fares] - caution * others * flying[:, fares])
        order = np.argsort(-values, -1, kind="stable")
        columns = (values, (means * flying)[:, fares], (variances * flying)[:, fares])
        levels = np.empty_like(values)
        np.put_along_axis(levels, order, protection_levels(*(np.take_along_axis(c, order, -1) for c in columns)), -1)
        # A leg is overbooked until one more booking is expected to cost more in denied boardings than its fare.
        costs = market.bump[:, None] * np.diff(market.bumped)
        allowed = np.stack([np.searchsorted(cost, values[:, leg], "right") for leg, cost in enumerate(costs)], 1)
        allowed = np.minimum(allowed, market.limits[:, None]) - protection * levels / market.show
        limits = np.zeros((REVISIONS, market.routes.size + 1), np.float32)
        limits[:, market.users] = allowed / (market.kept[stages] / market.show)[:, None, None]
        return BookingLimits(limits[:, :-1].reshape(REVISIONS, *market.routes.shape))

    def opens(self, market: Market, stage: Array, held: Array, fares: Array) -> Array:
        legs, limits = market.routes[fares[0]], self.limits[stage * REVISIONS // len(market.chances), fares]
        return jnp.all((held[legs] + 0.5 < limits) | (legs < 0), -1)
