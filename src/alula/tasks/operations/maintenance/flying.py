"""One day of a fleet. Whatever is asked for, no hangar is overfilled and no aircraft flies past a limit."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from alula.core import noise
from alula.tasks.operations.maintenance.fleet import Fleet

LASTING = 60.0  # days, for which a drift in use lasts
SHORT = 1 - 1e-5  # of a limit: what may be used, so that rounding cannot carry a clock past it


class State(NamedTuple):
    day: Array
    since: Array  # [kind, clock, aircraft]
    drift: Array  # [aircraft] how much more than its mean it is flying lately
    back: Array  # [aircraft] the day on which it leaves the hangar
    free: tuple[Array, ...]  # by kind: the day from which each slot is free, the earliest first
    checks: Array  # [kind] so far
    unused: Array  # [kind] the sum of the shares of their intervals that were left
    wasted: Array  # flight hours that were left
    grounded: Array  # days

    @staticmethod
    def first(fleet: Fleet) -> "State":
        none, free = jnp.zeros(fleet.size), tuple(jnp.asarray(hangar.slots) for hangar in fleet.hangars)
        totals = jnp.zeros(2), jnp.zeros(2), jnp.zeros(()), jnp.zeros(())
        return State(jnp.int32(0), jnp.asarray(fleet.since), none, none.astype(int), free, *totals)

    def cost(self, fleet: Fleet) -> Any:
        """In A-checks: the checks' worth of interval that was thrown away, and the days on the ground."""
        wasted = sum(hangar.cost * self.unused[..., kind] for kind, hangar in enumerate(fleet.hangars))
        return wasted + fleet.grounded_cost * self.grounded

    def metrics(self, fleet: Fleet) -> dict[str, Any]:
        """Totals are for each aircraft and year."""
        years, shares = fleet.size * fleet.days / 365, self.unused / self.checks.clip(1)
        totals = {"cost": self.cost(fleet), "wasted": self.wasted, "grounded": self.grounded}
        totals |= {"a_checks": self.checks[..., 0], "c_checks": self.checks[..., 1]}
        return {name: total / years for name, total in totals.items()} | {
            "a_unused": shares[..., 0],
            "c_unused": shares[..., 1],
        }


class Day(NamedTuple):
    """What happened to each aircraft."""

    began: Any  # [kind, aircraft]
    flown: Any  # as a share of its mean day; 0 if it stayed on the ground


class Forecast(NamedTuple):
    """[kind, aircraft], in days."""

    use: Array  # until its hours or cycles run out, as expected
    spread: Array  # the standard deviation of that
    calendar: Array

    @staticmethod
    def of(fleet: Fleet, state: State) -> "Forecast":
        left = jnp.maximum(fleet.limits - state.since, 0) / fleet.rates
        use = jnp.minimum(left[:, 0], left[:, 1])
        fading = LASTING * use / (LASTING + use)
        variance = fleet.daily_spread**2 * use + 2 * fleet.drift**2 * use**3 / (3 * LASTING + use**2 / LASTING + use)
        away = jnp.maximum(state.back - state.day, 0)
        return Forecast(use - state.drift * fading + away, jnp.sqrt(variance), jnp.floor(left[:, 2]))

    def due(self, caution: Any = 0.0) -> Array:
        """The days for which each can still fly, if its use runs out so many days early."""
        return jnp.minimum(self.use - caution, self.calendar + 0.5)


def advance(fleet: Fleet, state: State, key: Array, wanted: Array) -> tuple[State, Day]:
    """`wanted` is a flag for each kind and aircraft. A C-check includes an A-check."""
    day, back, began, free = state.day, state.back, [], []
    for hangar, slots, asked in reversed(list(zip(fleet.hangars, state.free, wanted, strict=True))):
        asked &= (back <= day) & hangar.opens[day]
        asked &= jnp.cumsum(asked) <= (slots <= day).sum()
        back, later = jnp.where(asked, day + hangar.days, back), np.arange(len(slots)) + asked.sum()
        began.append(asked)
        free.append(jnp.where(later < len(slots), slots.at[later].get(mode="clip"), day + hangar.days))
    c, a = began
    checked, left = jnp.stack([a, c]), jnp.maximum(1 - state.since / fleet.limits, 0).min(1)
    hours = (fleet.limits / fleet.rates).min(1) * fleet.rates[0]
    fresh = jnp.where(np.array([0, 0, 1])[:, None], day - back, 0)  # the days count from its release
    since = jnp.where(jnp.stack([a | c, c])[:, None], fresh, state.since)

    # Even draws with a standard deviation of 1.
    today, lasting = fleet.chance * 12**0.5 * (noise.uniform(noise.fold(key[None], day), 2, fleet.size)[..., 0] - 0.5)
    share = jnp.maximum(1 + state.drift + fleet.daily_spread * today, 0.01)
    after = since + fleet.rates * jnp.stack([share, share, jnp.ones_like(share)])
    allowed = fleet.limits * np.array([SHORT, SHORT, 1], np.float32)[:, None]
    flies = (back <= day) & (after <= allowed).all((0, 1))
    since = jnp.where(flies | np.array([False, False, True])[:, None], after, since)
    drift = (1 - 1 / LASTING) * state.drift + (2 / LASTING) ** 0.5 * fleet.drift * lasting
    totals = (
        state.checks + checked.sum(1),
        state.unused + (checked * left).sum(1),
        state.wasted + (checked * left * hours).sum(),
        state.grounded + ((back <= day) & ~flies).sum(),
    )
    return State(day + 1, since, drift, back, tuple(free[::-1]), *totals), Day(checked, flies * share)
