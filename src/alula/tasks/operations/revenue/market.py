"""A scenario as arrays. A period brings one request at most, and then one cancellation at most.

Periods are grouped into stages, within which chances and bid prices are constant. So a table has as many rows as the
busiest leg needs, however large the network.
"""

from typing import Any

import equinox as eqx
import numpy as np
from scipy.special import bdtrc

from alula.core.errors import InputError
from alula.tasks.operations.revenue.scenario import MOST_CHANCES, RevenueSettings, Scenario

BUSIEST = 0.5  # requests that a leg expects in a stage, at most; half that where a stage is one period
MOST_CELLS, MOST_WORK = 40_000_000, 2_000_000_000
BUMP = 1.5  # times the dearest fare


class Market(eqx.Module):
    chances: Any  # [stage, fare] of a request, in each period
    cumulative: Any
    net: Any  # [stage, fare] the price, less the refund that is expected
    worth: Any  # [stage, fare] what opening it brings for each further booking: less than `net`, if some buy down
    kept: Any  # [stage] the chance that a booking flies
    routes: Any  # [fare, stop] its legs, then -1
    ladders: Any  # [fare, rung] what its customer would buy, the cheapest first
    users: Any  # [leg, slot] the places in the flattened `routes` that name it, then -1
    seats: Any  # [leg]
    limits: Any  # [leg] the most bookings that it may hold
    bumped: Any  # [leg, bookings] the denied boardings that are expected
    bump: Any  # [leg] the cost of one
    show: Any  # the chance that a booking held at departure flies
    hazard: Any  # of each booking's being cancelled in a period, or `None`
    stride: int = eqx.field(static=True)  # periods in a stage

    @property
    def periods(self) -> int:
        return len(self.chances) * self.stride

    @property
    def connected(self) -> bool:
        return self.routes.shape[1] > 1

    @property
    def remaining(self) -> np.ndarray:
        """[stage, fare] the requests that are expected from its start."""
        return onward(self.stride * self.chances)


def onward(values: np.ndarray) -> np.ndarray:
    """The sum of each row and those after it."""
    return np.cumsum(values[::-1], 0, float)[::-1]


def stages_of(scenario: Scenario) -> tuple[np.ndarray, int]:
    """How many each window has, and the periods in one."""
    demand = scenario.demand.array.astype(float)
    if scenario.periodic:
        return np.ones(len(demand), int), 1
    loads = np.zeros((len(demand), len(scenario.legs)))
    for place, fare in enumerate(scenario.fares):
        loads[:, fare.legs] += demand[:, place, None]
    counts = np.ceil(loads.max(1) / BUSIEST)
    if all(len(fare.legs) == 1 for fare in scenario.fares):
        counts *= 2
    return counts.astype(int), int(np.ceil((demand.sum(1) / np.maximum(counts, 1)).max()))


def market_of(scenario: Scenario, settings: RevenueSettings) -> Market:
    (counts, stride), fares = stages_of(scenario), scenario.fares
    stages, seats = int(counts.sum()), np.array([leg.seats for leg in scenario.legs])
    cancelled = scenario.cancellation if settings.cancellation is None else settings.cancellation
    show = 1 - (scenario.no_show if settings.no_show is None else settings.no_show)
    routes = padded([fare.legs for fare in fares])
    users = padded([np.flatnonzero(routes == leg).tolist() for leg in range(len(seats))])
    spare = seats / (show * (1 - cancelled)) - seats
    limits = (seats + settings.overbooking * np.ceil(spare + 3 * spare**0.5)).astype(int)
    _refuse_large(stages, len(fares), users.shape, limits.max() + 1)

    chances = np.repeat(scenario.demand.array / np.maximum(counts * stride, 1)[:, None], counts, 0)
    hazard = 1 - (1 - cancelled) ** (1 / (stages * stride))
    kept = show * (1 - hazard) ** (stride * np.arange(stages, 0, -1))
    prices, refunds = np.array([(fare.price, fare.refund) for fare in fares]).T
    net = prices * (1 - refunds * (1 - kept[:, None]))
    worth, ladders = net.copy(), [[place] for place in range(len(fares))]
    for family in (family for family in scenario.families if len(family) > 1):
        worth[:, family] = marginal_revenues(net[:, family], chances[:, family])
        for rung, place in enumerate(family):
            ladders[place] = family[rung:][::-1]
    # One more booking bumps one more if it shows, and the others fill the seats.
    others = np.arange(limits.max())
    further = show * np.where(others >= seats[:, None], bdtrc(np.minimum(seats[:, None], others) - 1, others, show), 0)
    dearest = np.where(users < 0, 0, prices[users // routes.shape[1]]).max(1)
    numbers = {
        "chances": chances,
        "cumulative": chances.cumsum(1),
        "net": net,
        "worth": worth,
        "kept": kept,
        "bumped": np.pad(further.cumsum(1), ((0, 0), (1, 0))),
        "bump": np.full(len(seats), settings.bump) if settings.bump else BUMP * dearest,
        "show": show,
    }
    rungs = padded(ladders)
    places = {"routes": routes, "users": users, "seats": seats, "limits": limits}
    places["ladders"] = np.where(rungs < 0, np.arange(len(fares))[:, None], rungs)
    return Market(
        **{name: np.asarray(values, np.float32) for name, values in numbers.items()},
        **{name: values.astype(np.int32) for name, values in places.items()},
        hazard=np.float32(hazard) if hazard else None,
        stride=stride,
    )


def marginal_revenues(prices: np.ndarray, demand: np.ndarray) -> np.ndarray:
    """Fiig et al.'s (2010) transformation of a family, whose fares fall along the last axis, into independent ones.

    These are the slopes of the concave envelope of revenue against bookings. A fare that lies under the envelope
    opens together with a cheaper one, so it is never sold.
    """
    start = [(0, 0)] * (demand.ndim - 1) + [(1, 0)]
    bookings = np.cumsum(demand + 1e-12, -1, float)
    bookings, revenue = np.pad(bookings, start), np.pad(bookings * prices, start)
    slopes = np.full(demand.shape, np.inf)
    for first in range(demand.shape[-1]):
        gained, sold = (each[..., first + 1 :] - each[..., first, None] for each in (revenue, bookings))
        steepest = np.maximum.accumulate((gained / sold)[..., ::-1], -1)[..., ::-1]
        slopes[..., first:] = np.minimum(slopes[..., first:], steepest)
    return np.maximum(slopes, -prices[..., :1])


def padded(rows: list[Any]) -> np.ndarray:
    width = max(1, *map(len, rows))
    return np.array([[*row, *[-1] * (width - len(row))] for row in rows])


def _refuse_large(stages: int, fares: int, slots: tuple[int, ...], seats: int) -> None:
    sizes = {
        "fares": (fares, MOST_CHANCES),
        "legs × seats": (slots[0] * seats, MOST_CELLS),
        "legs × seats × fares on a leg": (slots[0] * slots[1] * seats, MOST_WORK),
    }
    for name, (size, most) in sizes.items():
        if stages * int(size) > most:
            raise InputError(
                f"the scenario is too large: its {stages:,} stages × {name} come to {stages * int(size):,}, and the "
                f"limit is {most:,}; split the network"
            )
