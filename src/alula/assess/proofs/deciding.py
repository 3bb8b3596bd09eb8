"""Branch and bound: halve the boxes of inputs that bounds cannot clear, and search each for a counterexample."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from fractions import Fraction
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from alula.assess.proofs.bounds import Box, Conditions, Examined, examine
from alula.assess.proofs.relus import Layer, Unsupported, run
from alula.assess.proofs.vnnlib import ONE, Region
from alula.core import devices
from alula.core.traces import stored_jit

CACHED = 160_000  # numbers in a batch's largest array
MOST_CONDITIONS = 4096  # of one region
MOST_WAITING = 50_000_000  # numbers
DESCENT = 16  # steps of the search in each box
SCOUTS = 16  # points of the whole region that are tried for each box, as the boxes may crowd on a plateau
CANDIDATES = 8  # that are run again, of each batch


@dataclass(frozen=True)
class Proof:
    verdict: Literal["holds", "violated", "unknown"]
    reason: str | None = None  # why it is unknown
    counterexample: list[float] | None = None
    outputs: list[float] | None = None  # the network's, at the counterexample
    boxes: int = 0  # that were examined

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}


class Waiting(NamedTuple):
    """A row for each box."""

    low: np.ndarray
    high: np.ndarray
    open: np.ndarray  # a flag for each case
    margin: np.ndarray  # by which the best point of its parent missed

    def rows(self, chosen: Any) -> "Waiting":
        return Waiting(*(part[chosen] for part in self))


def decide(layers: Sequence[Layer], regions: Sequence[Region], seconds: float) -> Proof:
    """The regions take turns, so that a hard one does not hide another's counterexample."""
    deadline, searches, boxes = time.monotonic() + seconds, [Search(layers, region) for region in regions], 0
    with ThreadPoolExecutor(devices.cores()) as pool:
        while unfinished := [search for search in searches if len(search.waiting.low)]:
            left = sum(len(search.waiting.low) for search in unfinished)
            for search in unfinished:
                if time.monotonic() > deadline:
                    return Proof("unknown", f"after {seconds:g} s, {left:,} boxes were still open", boxes=boxes)
                if left * len(search.region.low) > MOST_WAITING:
                    return Proof("unknown", f"{left:,} boxes were open, which fills the memory", boxes=boxes)
                left -= len(search.waiting.low)
                examined, found = search.advance(pool)
                boxes, left = boxes + examined, left + len(search.waiting.low)
                if found is not None:
                    return Proof("violated", None, found.tolist(), run(layers, found).tolist(), boxes)
    if any(search.rounded for search in searches):
        return Proof("unknown", "at some inputs, rounding to single precision could decide it", boxes=boxes)
    return Proof("holds", boxes=boxes)


class Search:
    def __init__(self, layers: Sequence[Layer], region: Region) -> None:
        self.layers, self.region, self.conditions = layers, region, _table(region, len(layers[-1].biases))
        self.rng, self.rounded = np.random.default_rng(0), False
        low, high = (
            np.nextafter(np.array([edges], float), end) for edges, end in ((region.low, -np.inf), (region.high, np.inf))
        )
        self.whole = Box(low[0], high[0])
        self.waiting = Waiting(low, high, np.ones((1, len(region.cases)), bool), np.zeros(1))
        widest = max(max(layer.weights.shape) for layer in layers)
        self.batch = int(np.clip(CACHED // (widest * max(2 * widest, self.conditions.constant.size)), 1, 256))

    def advance(self, pool: ThreadPoolExecutor) -> tuple[int, np.ndarray | None]:
        """Examines the most promising boxes. It returns how many, and any counterexample."""
        batches = int(np.clip(len(self.waiting.low) // self.batch, 1, 2 * devices.cores()))
        count = min(batches * self.batch, len(self.waiting.low))
        order = np.argpartition(self.waiting.margin, count - 1)
        # Spare lanes search the same boxes from other starts.
        taken, rest = (
            self.waiting.rows(np.resize(order[:count], (batches, self.batch))),
            self.waiting.rows(order[count:]),
        )
        # Counterexamples often lie on a box's faces, so some of each point's coordinates do.
        shares = self.rng.uniform(-0.2, 1.2, (*taken.margin.shape, SCOUTS, taken.low.shape[-1])).clip(0, 1)
        starts, scouts = shares[:, :, 0], self.whole.low + shares * (self.whole.high - self.whole.low)

        def work(index: int) -> Any:
            with jax.enable_x64(True):
                boxes = Box(taken.low[index], taken.high[index])
                return jax.device_get(
                    _work(self.layers, self.conditions, boxes, taken.open[index], starts[index], scouts[index])
                )

        results = jax.tree.map(lambda *parts: np.concatenate(parts), *pool.map(work, range(batches)))
        examined, (points, margins), scouted = results
        points, margins = np.vstack([points, scouts.reshape(-1, points.shape[1])]), np.append(margins, scouted)
        for index in np.argsort(margins)[:CANDIDATES]:
            if margins[index] <= 0 and (found := self._confirmed(points[index])) is not None:
                return count, found
        floors, (low, high), axes, hopeless = jax.tree.map(lambda part: part[:count], examined)
        open_ = ~(floors > 0)
        self.rounded |= bool((open_.any(1) & hopeless).any())
        kept = open_.any(1) & ~hopeless
        left = Waiting(low, high, open_, margins[:count]).rows(kept)
        halved, middle = np.arange(low.shape[1]) == axes[kept, None], (left.low + left.high) / 2
        halves = (
            left._replace(high=np.where(halved, middle, left.high)),
            left._replace(low=np.where(halved, middle, left.low)),
        )
        self.waiting = Waiting(*map(np.concatenate, zip(rest, *halves, strict=True)))
        return count, None

    def _confirmed(self, point: np.ndarray) -> np.ndarray | None:
        """A point nearby, if it breaks the property in single and in double precision, by exact comparisons."""
        point = np.array([*map(_inside, point, self.region.low, self.region.high)])
        for precision in (np.float32, np.float64):
            outputs = run(self.layers, point.astype(precision))
            values = {
                f"{kind}_{i}": float(value)
                for kind, part in zip("XY", (point, outputs), strict=True)
                for i, value in enumerate(part)
            }
            if not (
                np.isfinite(outputs).all() and any(all(each.met(values) for each in case) for case in self.region.cases)
            ):
                return None
        return point


def _inside(value: float, low: Fraction, high: Fraction) -> float:
    """The nearest number of single precision within these; or, where they are too close to hold one, their middle."""
    near = np.float32(np.clip(value, float(low), float(high)))
    options = (float(np.nextafter(near, np.float32(toward))) for toward in (near, -np.inf, np.inf))
    return next((option for option in options if low <= option <= high), float((low + high) / 2))


def _table(region: Region, outputs: int) -> Conditions:
    """A case of fewer conditions repeats them."""
    inputs, shape = len(region.low), (len(region.cases), max(map(len, region.cases)))
    if shape[0] * shape[1] > MOST_CONDITIONS:
        raise Unsupported(f"the property has over {MOST_CONDITIONS:,} conditions on one box of inputs")
    table = np.zeros((*shape, inputs + outputs + 1))
    for case, row in np.ndindex(shape):
        for name, factor in region.cases[case][row % len(region.cases[case])].terms.items():
            table[case, row, -1 if name == ONE else int(name[2:]) + inputs * (name[0] == "Y")] = factor
    return Conditions(table[..., :inputs], table[..., inputs:-1], table[..., -1])


@stored_jit
def _work(
    layers: Sequence[Layer], conditions: Conditions, boxes: Box, open_: Array, starts: Array, scouts: Array
) -> tuple[Examined, tuple[Array, Array], Array]:
    def margin(x: Array, open_: Array | bool = True) -> Array:
        sums = conditions.inputs @ x + conditions.outputs @ run(layers, x) + conditions.constant
        return jnp.where(open_, sums.max(1), jnp.inf).min()

    def search(box: Box, open_: Array, start: Array) -> tuple[Array, Array]:
        def step(x: Array, stride: Array) -> tuple[Array, tuple[Array, Array]]:
            value, slope = jax.value_and_grad(margin)(x, open_)
            return jnp.clip(x - stride * (box.high - box.low) * jnp.sign(slope), *box), (x, value)

        points, margins = lax.scan(step, box.low + start * (box.high - box.low), jnp.geomspace(0.4, 0.01, DESCENT))[1]
        return points[margins.argmin()], margins.min()

    examined = jax.vmap(examine, (None, None, 0, 0))(layers, conditions, boxes, open_)
    return examined, jax.vmap(search)(boxes, open_, starts), jax.vmap(jax.vmap(margin))(scouts)
