"""An order as a typed plan, and the refusal of one."""

from typing import Any, NamedTuple

SHOWN = {"speed": "{:.3g} m/s", "deadline": "{:g} s", "reserve": "{:.0%}"}  # the other limits are lengths


class Step(NamedTuple):
    action: str  # inspect, map, visit or hover
    place: str
    seconds: float = 0.0  # of a hover


class Order(NamedTuple):
    steps: tuple[Step, ...]
    avoid: tuple[str, ...] = ()
    ceiling: float | None = None  # m above home
    floor: float | None = None
    height: float | None = None
    distance: float | None = None  # m from each place to avoid
    speed: float | None = None  # m/s, at most
    deadline: float | None = None  # s from take-off to landing
    reserve: float | None = None  # the share of the battery to land with
    ignored: tuple[str, ...] = ()  # phrases that were taken to ask for nothing

    @property
    def limits(self) -> dict[str, float]:
        return {name: value for name, value in self._asdict().items() if isinstance(value, int | float)}

    def to_json(self) -> dict[str, Any]:
        steps = [step._asdict() for step in self.steps]
        return {"steps": steps, "avoid": list(self.avoid), **self.limits, "ignored": list(self.ignored)}

    def rows(self) -> list[list[str]]:
        steps = ([action, place + f" for {seconds:g} s" * bool(seconds)] for action, place, seconds in self.steps)
        limits = ([name, SHOWN.get(name, "{:.4g} m").format(value)] for name, value in self.limits.items())
        avoided, ignored = (["avoid", place] for place in self.avoid), (["ignored", text] for text in self.ignored)
        return [["Read as", ""], *steps, *avoided, *limits, *ignored]


class Unclear(Exception):
    """The order does not say one thing that a plan can hold. The message says why."""


class Infeasible(Exception):
    """The order is clear, and cannot be flown. The message says why."""
