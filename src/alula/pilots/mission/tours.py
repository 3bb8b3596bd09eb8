"""A tour heuristic, for choosing the next of many sites under a battery, a clock and deadlines.

A greedy rule takes the site with the most value for its time, and goes home to recharge when it can take none. Each of
the likeliest first moves is carried on by that rule to the end of the mission, and the move whose tour is worth most
is chosen: a rollout algorithm (Bertsekas, Tsitsiklis and Wu, 1997).
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Bool, Float

from alula.core.spatial import Scalar

TRIED = 12  # first moves, home among them

Stops = Float[Array, " stops"]  # home, then each site


class Outlook(NamedTuple):
    """All that is known at a decision. Times are seconds from now, and take-off and landing are counted in."""

    values: Stops  # still to collect, where the mean site has 1
    allowed: Bool[Array, " stops"]
    reach: Stops  # by the quickest safe way
    ahead: Stops  # the same, heedless of hazards
    slack: Stops  # that a visit now would leave, were every hazard to spread at its fastest
    closes: Stops  # when a hazard will cover it, at the pace seen so far
    between: Float[Array, "stops stops"]  # from row to column, in this wind but heedless of hazards
    clock: Scalar  # left of the mission
    battery: Scalar  # left above the reserve
    endurance: Scalar  # the same, when full
    dwell: Scalar
    swap: Scalar


class Rule(NamedTuple):
    """As tuned by `python -m benchmarks.survey --tune`. Times are shares of a battery's endurance."""

    greed: Scalar = 0.7  # the power of a site's value
    overhead: Scalar = 0.019  # added to each journey
    urgency: Scalar = 0.5  # the added worth of a site that is about to close
    horizon: Scalar = 1.63  # over which that fades
    homing: Scalar = 0.194  # how much the way home counts as the battery runs down
    caution: Scalar = 0.695  # the share of the time until a site closes that is counted on
    thrift: Scalar = 2.64  # the worth of time left over, in sites
    trust: Scalar = 0.657  # the worth of the greedy rule's own choice, in sites


class Tours(NamedTuple):
    """For each first move."""

    appeal: Stops  # to the greedy rule, from 0 to 1
    tried: Stops
    value: Stops
    spare: Stops  # of the clock
    merit: Stops  # below that of the best, in sites


class _Tour(NamedTuple):
    at: Array
    now: Scalar
    battery: Scalar
    waiting: Stops  # the weight of each site that it has not visited
    value: Scalar
    going: Array


def tours(outlook: Outlook, rule: Rule) -> Tours:
    stops, back, unit = jnp.arange(len(outlook.values)), outlook.between[:, 0], outlook.endurance
    weights, closes = jnp.where(outlook.values > 0, outlook.values**rule.greed, 0.0), rule.caution * outlook.closes

    def appeal(tour: _Tour, travel: Stops) -> Stops:
        pressed = 1 + rule.urgency / (1 + ((closes - tour.now - travel) / (rule.horizon * unit)) ** 2)
        outward = rule.homing * (1 - 2 * tour.battery / unit) * (back - travel[0])
        return tour.waiting * pressed / (jnp.maximum(travel + outward, 0.0) + rule.overhead * unit)

    def moved(tour: _Tour, stop: Array, travel: Scalar) -> _Tour:
        spent = travel + jnp.where(stop == 0, outlook.swap, outlook.dwell)
        battery, waiting = jnp.where(stop == 0, unit, tour.battery - spent), tour.waiting * (stops != stop)
        return _Tour(stop, tour.now + spent, battery, waiting, tour.value + outlook.values[stop], tour.going)

    def carry_on(tour: _Tour) -> _Tour:
        travel = outlook.between[tour.at]
        done = travel + outlook.dwell
        fits = (done + back <= jnp.minimum(tour.battery, outlook.clock - tour.now)) & (tour.now + done <= closes)
        stop = _best(jnp.where(fits, appeal(tour, travel), 0.0))
        return moved(tour, stop, travel[stop])._replace(going=(stop > 0) | (tour.at > 0))

    start = _Tour(jnp.array(0), 0.0, outlook.battery, weights, 0.0, jnp.array(True))
    first = jnp.where(outlook.allowed, appeal(start, outlook.reach), 0.0)
    first /= first.max() + 1e-20
    moves = lax.top_k(first.at[0].set(2.0), min(TRIED, len(stops)))[1]

    def finish(stop: Array) -> _Tour:
        begun = moved(start, stop, outlook.reach[stop])._replace(going=outlook.allowed[stop])
        return lax.while_loop(lambda tour: tour.going, carry_on, begun)

    # XLA 0.10.1 aborts on a scatter here, where there are few stops.
    ends, own = jax.vmap(finish)(moves), (moves == stops[:, None]) & outlook.allowed[:, None]
    left = (outlook.clock - ends.now + 2 * outlook.swap) / unit
    tried, value, spare = (jnp.where(own, each, 0.0).sum(1) for each in (1.0, ends.value, left))
    merit = value + rule.thrift * spare + rule.trust * first
    merit = jnp.where(tried > 0, merit - jnp.where(tried > 0, merit, -jnp.inf).max(), -jnp.inf)
    return Tours(first, tried, value, spare, merit)


def _best(scores: Array) -> Array:
    """The argmax of scores that are not negative, or 0 if all are zero.

    Such floats sort as their bits do. So the index rides in the lowest bits, and a plain maximum finds it, which XLA
    does much faster.
    """
    low = (1 << len(scores).bit_length()) - 1
    bits = lax.bitcast_convert_type(scores, jnp.int32) & ~low | low - jnp.arange(len(scores))
    return low - (bits.max() & low)
