"""Which checks to begin today: by earliest due first, by looking ahead, and by the policy, which steers the latter."""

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
COMPARED = 200  # aircraft, up to which it is quicker to compare every pair than to sort


class Rule(Protocol):
    def wanted(self, fleet: Fleet, state: State) -> Array:
        """A flag for each kind of check and each aircraft."""


class EarliestDue(NamedTuple):
    """A free slot goes to the aircraft that is due first, if that is within a lead of the hangar's next opening."""

    leads: Any  # [kind] days

    def wanted(self, fleet: Fleet, state: State) -> Array:
        flags = []
        for kind, due in enumerate(Forecast.of(fleet, state).due()):
            wait, free = fleet.hangars[kind].starts[state.day + 1, 0] - state.day, state.free[kind] <= state.day
            due = jnp.where(state.back <= state.day, due, NEVER)
            flags.append((due < wait + self.leads[kind]) & (_ranks(due) < free.sum()))
        return jnp.stack(flags)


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
    forecast, flags = Forecast.of(fleet, state), []
    for kind, due in enumerate(forecast.due((CAUTION + REACH * action) * (forecast.spread + 0.2))):
        free, here = state.free[kind], state.back <= state.day
        ranks = _ranks(jnp.where(here, due, NEVER))
        turn, slot = jnp.divmod(ranks, len(free))
        start = fleet.hangars[kind].starts[jnp.maximum(free[slot], state.day + 1), turn]
        late = here & (due < start - state.day) & (start < NEVER) & (free[slot] <= state.day)
        flags.append(ranks < jnp.zeros(len(free), int).at[slot].max(late.astype(int)).sum())
    return jnp.stack(flags)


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


def _ranks(values: Array) -> Array:
    """From 0 for the least; ties go by place."""
    places = np.arange(len(values))
    if len(values) > COMPARED:
        return jnp.zeros(len(values), int).at[jnp.argsort(values)].set(places, unique_indices=True)
    return jnp.where(places[:, None] < places, values[:, None] <= values, values[:, None] < values).sum(0)
