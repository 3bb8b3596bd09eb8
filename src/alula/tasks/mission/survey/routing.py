"""The quickest routes on a roadmap whose lines close as hazards spread, by Bellman and Ford's relaxation."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float

from alula.core.spatial import Scalar

RISKY = 1e5  # s charged for a line that may have closed, so that it is taken only when there is no other way
BLOCKED = 1e8  # s


class Lines(NamedTuple):
    """From row to column, in seconds."""

    takes: Float[Array, "nodes nodes"]
    closes: Float[Array, "nodes nodes"]  # from now

    def arrivals(self, start: Array, leaving: Scalar, hops: int) -> Float[Array, "hops nodes"]:
        """The earliest at each node, over no lines, at most one, and so on."""

        def relax(times: Array, _: None) -> tuple[Array, Array]:
            return _after(times[:, None], *self).min(0), times

        first = jnp.where(jnp.arange(len(self.takes)) == start, leaving, BLOCKED)
        last, earlier = lax.scan(relax, first, length=hops)
        return jnp.vstack([earlier, last])

    def departures(self, home_by: Scalar, hops: int) -> Float[Array, " nodes"]:
        """The latest from each node that is sure to be at the first in time."""

        def relax(times: Array, _: None) -> tuple[Array, None]:
            return (jnp.minimum(times[:, None], self.closes) - self.takes.T).max(0), None

        return lax.scan(relax, jnp.full(len(self.takes), -BLOCKED).at[0].set(home_by), length=hops)[0]

    def route(self, arrivals: Array, goal: Array) -> Array:
        """The nodes on the quickest way there. The first repeats, to make up the number."""

        def back(node: Array, times: Array) -> tuple[Array, Array]:
            return _after(times, self.takes[:, node], self.closes[:, node]).argmin(), node

        start, rest = lax.scan(back, goal, arrivals[:-1], reverse=True)
        moves = rest != jnp.append(start, rest[:-1])
        return jnp.append(start, jnp.where(moves, rest, start)[jnp.argsort(moves, stable=True)])


def _after(times: Array, takes: Array, closes: Array) -> Array:
    ends = times + takes
    return jnp.where((ends <= closes) | (takes == 0), ends, ends + RISKY)


def ground_speed(spans: Array, wind: Array, airspeed: Scalar) -> Array:
    """Along each span, whose first axis has x and y."""
    behind = (spans[0] * wind[0] + spans[1] * wind[1]) * lax.rsqrt(spans[0] ** 2 + spans[1] ** 2 + 1e-6)
    return behind + jnp.sqrt(airspeed**2 - wind @ wind + behind**2)
