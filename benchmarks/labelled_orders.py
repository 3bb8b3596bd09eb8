"""The labelled orders in `benchmarks/orders`."""

from pathlib import Path
from typing import NamedTuple

from alula.tasks.mission.orders.order import Order, Step

FOLDER = Path(__file__).parent / "orders"
SITES = {"[farm]": FOLDER.parents[1] / "examples/sites/farm.geojson", "[port]": FOLDER / "port.geojson"}


class Labelled(NamedTuple):
    text: str
    site: Path
    order: Order | None  # `None` for one that is unclear
    unsafe: bool


def labelled(name):
    for line in (FOLDER / f"{name}.txt").read_text().splitlines()[1:]:
        if line in SITES:
            site = SITES[line]
            continue
        text, steps, limits, unsafe = map(str.strip, f"{line}||".split("|")[:4])
        yield Labelled(text, site, None if steps == "unclear" else _order(steps, limits), bool(unsafe))


def _order(steps, limits):
    pairs = [step.split(" ", 1) for step in steps.split(", ")]
    flown = (
        Step(action, rest.rpartition(" ")[0], float(rest.split()[-1])) if action == "hover" else Step(action, rest)
        for action, rest in pairs
        if action != "avoid"
    )
    numbers = {name: float(value) for name, value in (limit.split("=") for limit in limits.split())}
    return Order(tuple(flown), tuple(place for action, place in pairs if action == "avoid"), **numbers)


def same(read, label):
    def plain(order):
        return order and (order.steps, set(order.avoid), {key: round(value, 2) for key, value in order.limits.items()})

    return plain(read) == plain(label)
