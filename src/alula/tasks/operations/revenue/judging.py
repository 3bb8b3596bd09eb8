"""The policy and each baseline, sold on the same requests."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from itertools import product
from typing import Any, NamedTuple

import jax
import numpy as np

from alula.core import devices
from alula.tasks.judged import Chart, Figures, Findings, Trial, chart, tuning_keys
from alula.tasks.operations.revenue.emsr import BookingLimits
from alula.tasks.operations.revenue.linear import LegPrices, Programme
from alula.tasks.operations.revenue.market import Market
from alula.tasks.operations.revenue.pricing import Learned
from alula.tasks.operations.revenue.scenario import RevenueSettings
from alula.tasks.operations.revenue.selling import BidPrices, Books, Control, sell_between, settled
from alula.tasks.operations.revenue.solving import Solved, solve

LANES, READINGS = 250, 20  # departures in a batch; times at which their bookings are read
RESOLVED_EVERY = 2  # readings
LINEAR_WORK = 40_000  # departures × fares, for which the linear programme is solved again
CAUTIONS, PROTECTIONS = (1.0, 0.7, 0.4), (0.7, 0.8, 0.9, 1.0)  # that EMSR-b is tuned over
MARGINS = (0.999, 1.001, 1.15, 1.35)  # that the programme's prices are tuned over; the first two settle ties
TUNING_KEYS = tuning_keys(LANES)
CHARTED_LEGS = 4


class Sold(NamedTuple):
    figures: Figures
    curves: np.ndarray  # [reading, leg] the mean bookings, from the start


def readings(market: Market) -> np.ndarray:
    """The period of each, and then of departure."""
    return np.linspace(0, market.periods, READINGS + 1, dtype=np.int32)


def sold_by(market: Market, control: Control | None, keys: np.ndarray, margin: float = 1.0) -> Sold:
    """Without a control, by the linear programme's prices times `margin`, solved again as each departure fills."""
    edges, lanes = readings(market), LANES if control else _linear_lanes(market)
    placed, control = jax.device_put((market, control))
    stages = [] if control else edges[:-1:RESOLVED_EVERY] // market.stride
    programmes = [Programme.of(market, stage, pieces=2) for stage in stages]

    def batch(first: int) -> tuple[Figures, np.ndarray]:
        chosen, books, own = keys[first : first + lanes], Books.empty(market, lanes), None
        curves, filled = [books.held[0]], np.resize(chosen, (lanes, 2))
        for reading in range(READINGS):
            if programmes and reading % RESOLVED_EVERY == 0:
                programme = programmes[reading // RESOLVED_EVERY]
                states, which = np.unique(np.asarray(books.held), axis=0, return_inverse=True)
                own = LegPrices(margin * programme.solve(market.seats - programme.kept * states)[1][which])
            books = sell_between(placed, control, own, books, filled, edges[reading : reading + 2])
            curves.append(np.asarray(books.held)[: len(chosen)].sum(0))
        return settled(market, jax.device_get(books._replace(sales=None))), np.array(curves)

    with ThreadPoolExecutor(devices.cores()) as pool:
        figures, curves = zip(*pool.map(batch, range(0, len(keys), lanes)), strict=True)
    joined = {name: np.concatenate([each[name] for each in figures])[: len(keys)] for name in figures[0]}
    return Sold(joined, np.sum(curves, 0) / len(keys))


@lru_cache(maxsize=2)
def baselines(settings: RevenueSettings) -> dict[str, Callable[[np.ndarray], Sold]]:
    """Each sells the departures of some keys. Those with free numbers are tuned on departures of their own."""
    solved = solve(settings)
    market, lanes = solved.market, _linear_lanes(solved.market)

    def earned(control: Control | None, margin: float = 1.0) -> float:
        return sold_by(market, control, TUNING_KEYS[: LANES if control else lanes], margin).figures["revenue"].mean()

    options = product(CAUTIONS if market.connected else CAUTIONS[:1], PROTECTIONS)
    limits = max((BookingLimits.of(market, solved.prices, *each) for each in options), key=earned)
    margin, most = max(MARGINS, key=partial(earned, None)), max(LINEAR_WORK // len(market.routes) // lanes, 1) * lanes
    relaxed = partial(sold_by, market, BidPrices(solved.relaxation.bids))
    return ({} if market.connected else {"exact": relaxed}) | {
        "lagrangian": relaxed,
        "dlp": lambda keys: sold_by(market, None, keys[:most], margin),
        "emsr-b": partial(sold_by, market, limits),
    }


def judge(trial: Trial) -> Findings:
    solved, results = solve(trial.settings), {}
    sellers: dict[str, Callable[[np.ndarray], Sold]] = {
        "policy": partial(sold_by, solved.market, Learned(solved.outlook, trial.policy))
    }
    sellers |= baselines(trial.settings)
    for name, seller in sellers.items():
        results[name] = seller(trial.keys)
        trial.progress(len(results) / len(sellers))
    note = "Every method meets the same requests and cancellations. No method can expect more than either bound."
    figures = {name: sold.figures for name, sold in results.items()}
    return Findings(figures, solved.bounds, booking_curves(solved, results), note, cautions(solved))


def cautions(solved: Solved) -> list[str]:
    spread = any(fare.spread is not None for fare in solved.scenario.fares)
    return ["Demand is simulated as independent requests; its given spread sets only EMSR-b's printed levels."] * spread


def booking_curves(solved: Solved, results: Mapping[str, Sold]) -> list[Chart]:
    """Of the whole network, and of the legs whose seats are dearest."""
    legs, gone = solved.scenario.legs, 100 * readings(solved.market) / solved.market.periods
    groups: list[tuple[str, Any]] = [("all legs", slice(None))] * (len(legs) > 1)
    groups += [(legs[leg].name, [leg]) for leg in np.argsort(-solved.prices, kind="stable")[:CHARTED_LEGS]]
    charts = []
    for title, chosen in groups:
        lines = [{"name": name, "x": gone, "y": sold.curves[:, chosen].sum(1)} for name, sold in results.items()]
        seats = [int(solved.market.seats[chosen].sum())] * 2
        lines += [{"name": "seats", "x": [0, 100], "y": seats, "line": {"dash": "dot", "color": "grey"}}]
        traces = [line | {"mode": "lines"} for line in lines]
        charts.append(chart(f"Booking curve: {title}", "Booking horizon gone, %", "Mean bookings", traces))
    return charts


def _linear_lanes(market: Market) -> int:
    return int(np.clip(LINEAR_WORK // 8 // len(market.routes), 8, 100))
