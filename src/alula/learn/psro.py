"""Policy-space response oracles (Lanctot et al., 2017).

Each round trains a response to the pool's mixture, adds it to the pool, plays it against every member, and mixes the
pool anew by the equilibrium of that table. A member plays either side, so the pool is one for each, with its own odds.
"""

from dataclasses import replace
from itertools import product
from typing import Any, ClassVar, Literal, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from pydantic import Field, model_validator

from alula.core.policy import Policy
from alula.core.spatial import select
from alula.core.task import Task
from alula.learn import team
from alula.learn.apg import Apg
from alula.learn.games import Against, equilibrium, payoffs
from alula.learn.learner import Figures, Learner, LearnerSettings, Learning
from alula.learn.ppo import Ppo
from alula.networks.pool import Pool, Versus

SHARED = {"worlds", "horizon", "learning_rate", "discount", "entropy", "fading"}  # with the learner of responses


class PsroSettings(LearnerSettings):
    rounds: int = Field(10, ge=1, le=100)
    """Responses, between which the updates are shared."""
    matches: int = Field(512, ge=2, le=1_048_576)
    """Episodes behind each payoff, the same ones for all: a multiple of the number of worlds."""
    opponents: Literal["nash", "uniform", "self"] = "nash"
    """The pool's equilibrium; all of it evenly, as in fictitious play; or the learner itself, as in plain self-play."""
    breadth: float = Field(0.0, ge=0, le=1)
    """The share of a response's opponents that is drawn evenly from the pool."""
    unproven: int = Field(1, ge=0)
    """The newest members, which nothing has had time to answer. The result must withstand them, but leaves them out."""
    responder: Literal["apg", "ppo"] | None = None
    """By default apg, where it can serve."""
    discount: float = Field(0.99, gt=0, lt=1)
    """Of ppo, per step."""
    entropy: float = Field(0.01, ge=0)
    """Of ppo."""
    fading: float | None = Field(None, ge=0, lt=1)
    """Of apg."""

    @model_validator(mode="after")
    def _divides(self) -> Self:
        if self.updates % self.rounds or self.matches % self.worlds:
            raise ValueError(f"rounds ({self.rounds}) must divide the updates, and worlds ({self.worlds}) the matches")
        if self.curriculum or self.privileged:
            raise ValueError("psro takes no curriculum, and trains no privileged policy")
        return self


class League(NamedTuple):
    response: Policy
    common: Any  # its learner's
    first: tuple[Policy, Any]  # both as they began
    table: Array | np.ndarray  # what each member wins on side 0 against each on side 1
    odds: Array | np.ndarray  # of the mixture that is being answered
    key: Array | np.ndarray  # of the matches
    gain: Array | np.ndarray  # of the last response over the mixture that it answered
    updates: Array | np.ndarray


class Psro(Learner):
    defaults: ClassVar[PsroSettings] = PsroSettings(updates=1000)

    settings: PsroSettings

    @staticmethod
    def objection(task: Task, policy: Policy) -> str | None:
        return None if task.actions.sides else "needs a game of two opposed sides"

    @staticmethod
    def shaped(policy: Policy, settings: PsroSettings) -> Policy:
        return Policy(Pool.of(policy, settings.rounds + 1))

    def responder(self, opponent: Policy) -> Learner:
        """The learner of a best response to this policy."""
        task = Against(self.task, opponent)
        kind: Any = Ppo if self.settings.responder == "ppo" or Apg.objection(task, opponent) else Apg
        shared = {
            name: value for name, value in self.settings if name in SHARED & type(kind.defaults).model_fields.keys()
        }
        return kind(task, kind.defaults.model_copy(update=shared))

    def divides(self, policy: Policy, worlds: int) -> bool:
        return self.responder(policy).divides(policy, worlds)

    def begin(self, policy: Policy, rng: np.random.Generator) -> Learning[League, Any]:
        size, pool = self.settings.rounds + 1, _pool(policy)
        inner = self.responder(policy)
        type(inner.settings).parse(inner.settings.model_dump(), "learner")
        response, common, own = inner.begin(pool.member(0), rng)
        key, zero = rng.integers(2**32, size=2, dtype=np.uint32), np.zeros((), np.float32)
        league = League(
            response, common, (response, common), np.zeros((size, size), np.float32), pool.odds, key, zero, zero
        )
        return Learning(policy, league, (own, own))

    def update(self, learning: Learning[League, Any], key: Array, progress: Array) -> tuple[Learning, Figures]:
        settings, pool, league, (own, fresh) = self.settings, _pool(learning.policy), learning.common, learning.own
        each = settings.updates / settings.rounds
        done, within = jnp.divmod(league.updates, each)
        if settings.opponents == "self":
            opponent = Policy(pool.holding(0, league.response).only(0))
        else:
            known, progress = jnp.arange(settings.rounds + 1) <= done, within / each
            opponent = Policy(replace(pool, odds=league.odds + settings.breadth * (known / (done + 1) - league.odds)))
            response, common, own = select(within == 0, (*league.first, fresh), (league.response, league.common, own))
            league = league._replace(response=response, common=common)
        inner = Learning(league.response, league.common, own)
        (response, common, own), figures = self.responder(opponent).update(inner, key, progress)
        league = league._replace(response=response, common=common, updates=league.updates + 1)
        matches = settings.matches // lax.axis_size(team.AXIS)

        def admit(pool: Pool, league: League) -> tuple[Pool, League]:
            return self._admit(pool, league, done.astype(int) + 1, matches)

        pool, league = lax.cond(within == each - 1, admit, lambda *same: same, pool, league)
        figures |= {"value": pool.odds[0] @ league.table @ pool.odds[1], "response_gain": league.gain}
        return Learning(Policy(pool), league, (own, fresh)), figures

    def _admit(self, pool: Pool, league: League, newest: Array, matches: int) -> tuple[Pool, League]:
        pool, keys = pool.holding(newest, league.response), team.world_keys(jnp.asarray(league.key), matches)
        pairs = np.array(sorted(product(range(len(league.table)), repeat=2), key=max))  # in the order of their need

        def play(number: Array, table: Array) -> Array:
            row, column = jnp.asarray(pairs)[number]
            pair = Policy(Versus(Policy(pool.only(row)), Policy(pool.only(column))))
            return table.at[row, column].set(team.average(payoffs(self.task, pair, keys).mean()))

        table = lax.fori_loop(jnp.where(newest > 1, newest**2, 0), (newest + 1) ** 2, play, league.table)
        gain = (table[newest] @ league.odds[1] - league.odds[0] @ table[:, newest]) / 2
        places = jnp.arange(len(table))
        if self.settings.opponents == "nash":
            known, proven = places <= newest, places <= jnp.maximum(newest - self.settings.unproven, 1)
            players = jnp.array([[known, known], [proven, known], [known, proven]])
            answered, rows, columns = jax.vmap(equilibrium, (None, 0))(table, players)
            odds = jnp.stack([rows[0], columns[1]])
        else:
            oldest = 1 if self.settings.opponents == "uniform" else newest
            answered = odds = jnp.tile(((places >= oldest) & (places <= newest)) / (newest + 1 - oldest), (2, 1))
        return replace(pool, odds=odds), league._replace(table=table, odds=answered, gain=gain)


def _pool(policy: Policy) -> Pool:
    assert isinstance(policy.network, Pool)
    return policy.network
