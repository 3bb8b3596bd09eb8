"""All that is worked out once for a scenario."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from alula.tasks.operations.revenue import linear
from alula.tasks.operations.revenue.market import Market, market_of
from alula.tasks.operations.revenue.pricing import Outlook
from alula.tasks.operations.revenue.relaxation import Relaxation, relax
from alula.tasks.operations.revenue.scenario import RevenueSettings, Scenario


class Solved(NamedTuple):
    scenario: Scenario
    market: Market
    dlp: float
    prices: np.ndarray  # of the legs, by the linear programme
    relaxation: Relaxation
    outlook: Outlook

    @property
    def bounds(self) -> dict[str, float]:
        return {"dlp": self.dlp, "lagrangian": float(self.relaxation.bound)}


@lru_cache(maxsize=2)
def solve(settings: RevenueSettings) -> Solved:
    scenario = settings.chosen()
    market = market_of(scenario, settings)
    dlp, prices = linear.bound(market)
    relaxation = relax(market, prices)
    return Solved(scenario, market, dlp, prices, relaxation, Outlook.of(market, relaxation))
