"""Which checks to begin today: by earliest due first, by looking ahead, and by the policy, which steers the latter."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from alula.core.policy import Policy
from alula.networks.mlp import MLP
from alula.tasks.operations.maintenance.fleet import KINDS, NEVER, Fleet
from alula.tasks.operations.maintenance.flying import Forecast, State

FEATURES, WIDTH = 6, 6
CAUTION, REACH = 1.0, 3.0  # standard deviations of a due day, at an action of 0; and what an action of 1 adds
COMPARED = 64  # aircraft, up to which it is quicker to compare every pair than to sort


class Rule(Protocol):
    def wanted(self, fleet: Fleet, state: State) -> Array:
        """A flag for each kind of check and each aircraft."""


class EarliestDue(NamedTuple):
    """A free slot goes to the aircraft that is due first, if that is within a lead of the hangar's next opening."""

    leads: Any  # [kind] days

    def wanted(self, fleet: Fleet, state: State) -> Array:
        dues = Forecast.of(fleet, state).due()

        def choose(kind: int, here: Array) -> Array:
            wait, free = fleet.hangars[kind].starts[state.day + 1, 0] - state.day, state.free[kind] <= state.day
            due = jnp.where(here, dues[kind], NEVER)
            return (due < wait + self.leads[kind]) & (_ranks(due) < free.sum())

        return _in_turn(fleet, state, choose)


class LookAhead(NamedTuple):
    cautions: Any  # [kind] standard deviations

    def wanted(self, fleet: Fleet, state: State) -> Array:
        return as_late_as_possible(fleet, state, (self.cautions[:, None] - CAUTION) / REACH)


class Learned(NamedTuple):
    policy: Policy

    def wanted(self, fleet: Fleet, state: State) -> Array:
        _, action = self.policy(jnp.zeros(0), seen(fleet, state))
        return as_late_as_possible(fleet, state, action.reshape(len(KINDS), -1))


def as_late_as_possible(fleet: Fleet, state: State, action: Array) -> Array:
    """Queue the whole fleet by due day into the slots from tomorrow on. A slot is used today if its queue runs late."""
    forecast = Forecast.of(fleet, state)
    dues = forecast.due((CAUTION + REACH * action) * (forecast.spread + 0.2))

    def choose(kind: int, here: Array) -> Array:
        free, ranks = state.free[kind], _ranks(jnp.where(here, dues[kind], NEVER))
        turn, slot = jnp.divmod(ranks, len(free))
        start = fleet.hangars[kind].starts[jnp.maximum(free[slot], state.day + 1), turn]
        late = here & (dues[kind] < start - state.day) & (start < NEVER) & (free[slot] <= state.day)
        return ranks < jnp.zeros(len(free), int).at[slot].max(late.astype(int)).sum()

    return _in_turn(fleet, state, choose)


def seen(fleet: Fleet, state: State) -> Array:
    """`FEATURES` for each kind of check and each aircraft, none of which depends on the size of the fleet."""
    forecast = Forecast.of(fleet, state)
    due, intervals = forecast.due(), (fleet.limits / fleet.rates).min(1)
    left, busy = due / intervals, jnp.array([[hangar.busy] for hangar in fleet.hangars])
    features = [
        3 * jnp.sqrt(jnp.clip(left, 0, 1)) - 1,
        2 / (1 + jnp.maximum(due, 0) / 3),
        jnp.clip((due[::-1] - due) / 20, -1, 1),
        jnp.clip(8 * busy * (left < 0.25).mean(1, keepdims=True) - 1.5, -2, 2),
        2 * jnp.minimum(busy, 1.5) - 1.5,
        10 * state.drift,
    ]
    return jnp.stack([jnp.broadcast_to(each, due.shape) for each in features], 1).ravel()


class Cautions(eqx.Module):
    """A network for each kind of check, which every aircraft shares."""

    kinds: list[MLP]

    def __call__(self, seen: Array) -> Array:
        pairs = zip(self.kinds, seen.reshape(len(KINDS), FEATURES, -1), strict=True)
        return jnp.concatenate([jax.vmap(network, 1, 1)(features)[0] for network, features in pairs])


def untrained(rng: np.random.Generator) -> Policy:
    return Policy(Cautions([MLP((FEATURES, WIDTH, 1), rng, bounded=1) for _ in KINDS]))


def _in_turn(fleet: Fleet, state: State, choose: Callable[[int, Array], Array]) -> Array:
    """C-checks first, so that no A-check's slot goes to an aircraft that has no more need of it."""
    here = state.back <= state.day
    heavy = choose(1, here) & fleet.hangars[1].opens[state.day]
    return jnp.stack([choose(0, here & ~heavy), heavy])


def _ranks(values: Array) -> Array:
    """From 0 for the least; ties go by place."""
    places = np.arange(len(values))
    if len(values) > COMPARED:
        return jnp.zeros(len(values), int).at[jnp.argsort(values)].set(places, unique_indices=True)
    return jnp.where(places[:, None] < places, values[:, None] <= values, values[:, None] < values).sum(0)
