"""Seat control as a task."""

from typing import Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from alula.core.policy import Policy
from alula.core.settings import Settings
from alula.core.task import Actions, Outcome, View, World
from alula.tasks.judged import Findings, Judged, Trial
from alula.tasks.operations.revenue import judging, planning
from alula.tasks.operations.revenue.drill import QUESTIONS, Drill
from alula.tasks.operations.revenue.market import Market
from alula.tasks.operations.revenue.pricing import Outlook, corrected, untrained
from alula.tasks.operations.revenue.reading import read_scenario
from alula.tasks.operations.revenue.scenario import RevenueSettings
from alula.tasks.operations.revenue.selling import Books, Request, sell, settled
from alula.tasks.operations.revenue.solving import solve
from alula.tasks.plans import Plan


class State(NamedTuple):
    books: Books
    period: Array


class Revenue(Judged[Array, State]):
    """Goal: the most revenue from a departure's seats, less refunds and the cost of denied boardings.

    Observation: for each leg of this period's request, its bid price, its seats and demand, and how its connections
    stand; see `pricing`.
    Action: a change to the request's Lagrangian bid price. The fares that are worth at least the result are open.
    Reward: the fare that is sold, and at departure minus the cost of denied boardings.
    """

    settings: ClassVar[type[Settings]] = RevenueSettings
    headline: ClassVar[str] = "revenue"
    more_is_better: ClassVar[bool] = True
    drilled: ClassVar[bool] = True
    usual: ClassVar[dict[str, Any]] = {
        "learner": "apg",
        "check": {"episodes": 10_000, "steps": 100_000},
        "training": {"apg": {"updates": 300, "worlds": 128, "horizon": QUESTIONS, "learning_rate": 6e-3}},
    }
    read_scenario = staticmethod(read_scenario)

    market: Market
    outlook: Outlook
    parts: Any

    @classmethod
    def of(cls, settings: RevenueSettings) -> Self:
        solved = solve(settings)
        return cls(solved.market, solved.outlook, solved.relaxation.parts)

    @property
    def actions(self) -> Actions:
        return Actions(continuous=1)

    def policy(self, rng: np.random.Generator) -> Policy:
        return untrained(rng)

    def for_training(self) -> Any:
        return Drill(self.market, self.outlook, self.parts)

    def reset(self, key: Array) -> World[Array, State]:
        return World(jax.random.key_data(key), State(jax.tree.map(jnp.asarray, Books.empty(self.market)), jnp.int32(0)))

    def observe(self, world: World[Array, State], noise: Array) -> View:
        (books, period), market = world.state, self.market
        request = Request.of(market, world.episode, jnp.minimum(period, market.periods - 1))
        return View({"actor": self.outlook.seen(market, request.stage, books.held, request.fare)}, request)

    def step(self, world: World[Array, State], request: Request, action: Array, noise: Array) -> tuple[State, Outcome]:
        (before, period), market = world.state, self.market
        bid = corrected(self.outlook, market, request.stage, before.held, request.fare, action)
        books = sell(market, before, request, lambda fares: market.worth[request.stage, fares] >= bid)
        departed, metrics = period + 1 >= market.periods, settled(market, books)
        rewards = {"fares": books.revenue - before.revenue, "denied": departed * (metrics["revenue"] - books.revenue)}
        return State(books, period + 1), Outcome(rewards, departed, False, metrics)

    def judge(self, trial: Trial) -> Findings:
        return judging.judge(trial)

    def plan(self, policy: Policy, settings: RevenueSettings, seed: int) -> Plan:
        return planning.plan(policy, settings, seed)
