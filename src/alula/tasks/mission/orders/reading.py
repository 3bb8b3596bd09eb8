"""From an order's words to a typed plan. Places and numbers come from the words, and their meaning from the model."""

import json
from collections.abc import Callable, Iterable
from itertools import groupby
from typing import Any

from alula.core.errors import InputError
from alula.tasks.mission.maps.site import HOME, Site
from alula.tasks.mission.orders import cues
from alula.tasks.mission.orders.order import Order, Step, Unclear
from alula.tasks.mission.orders.phrases import Figure, Parts, parts_of
from alula.tasks.mission.orders.prompt import ACTIONS, LABELS, LAND, RETURN, ROLES, UNSUPPORTED, conversation, schema
from alula.tasks.mission.orders.refusals import require_definite

Model = Callable[[list[dict[str, str]], dict[str, Any]], str]  # from chat messages and a JSON schema, to JSON

MOST_CHARACTERS = 1000


def read_order(text: str, site: Site, model: Model) -> Order:
    """Raises `Unclear`, with the reason, for an order that does not say one thing."""
    text = " ".join(text.split())
    if not 0 < len(text) <= MOST_CHARACTERS:
        raise InputError(f"the order has {len(text)} characters, and may have from 1 to {MOST_CHARACTERS}")
    parts = parts_of(text, {place.name: (place.name, *place.aliases) for place in site.places})
    require_definite(parts, [place.name for place in site.places if place.height])
    known = ", ".join(place.name for place in site.places[:30])
    if not parts.places:
        raise Unclear(f"it names no place of the site, which has {known}")

    areas = {place.name for place in site.places if site.shape(place.shape).area}
    actions, roles, sequence = _parsed(model(conversation(text), schema(text, parts, areas)), parts)
    meant = list(zip(parts.figures, roles, strict=True))
    for figure, role in meant:
        for index, phrase in enumerate(parts.phrases):
            if role == "distance" and phrase.places and figure.text in phrase.text:
                actions[index] = "avoid"
    for phrase, action in zip(parts.phrases, actions, strict=True):
        if action in UNSUPPORTED and (phrase.places or action != LAND):
            raise Unclear(f"'{phrase.text}' is not among what a plan can hold: {', '.join(ACTIONS)}")
        if action in ACTIONS and not phrase.places:
            raise Unclear(f"'{phrase.text}' names no place of the site, which has {known}")
    waits = [figure for figure, role in meant if role == "seconds"]
    tasks = _tasks(parts, actions, waits, cues.sequence(text, parts) or range(len(actions)))
    avoid = tuple(dict.fromkeys(step.place for step in tasks if step.action == "avoid"))
    steps = _steps([step for step in tasks if step.action != "avoid"], sequence)
    if both := [step.place for step in steps if step.place in avoid]:
        raise Unclear(f"it says both to fly to '{both[0]}' and to avoid it")
    idle = (phrase.text for phrase, action in zip(parts.phrases, actions, strict=True) if action == "none")
    limits: dict[str, Any] = _limits([pair for pair in meant if pair[1] != "seconds"], bool(avoid))
    return Order(steps, avoid, **limits, ignored=tuple(idle))


def _parsed(answer: str, parts: Parts) -> tuple[list[str], list[str | None], list[str]]:
    """A server may have ignored the schema."""
    try:
        table = json.loads(answer)
        actions = [LABELS[LABELS.index(table["actions"][phrase.text])] for phrase in parts.phrases]
        roles = [ROLES[figure.quantity.kind][table["limits"][figure.text]] for figure in parts.figures]
        return actions, roles, list(table.get("sequence", []))
    except (ValueError, KeyError, TypeError):
        raise InputError(f"the model's answer does not fit the schema that it was given: {answer!r:.200}") from None


def _tasks(parts: Parts, actions: list[str], waits: list[Figure], flown: Iterable[int]) -> list[Step]:
    """All that is said of each place, taking the phrases as they are `flown`."""
    tasks: list[Any] = []
    for index in flown:
        phrase, action = parts.phrases[index], actions[index]
        seconds = sum(wait.quantity.value for wait in waits if wait.phrase == index)
        for place in phrase.places:
            tasks += [(action, place)] * (action in ACTIONS) + [("hover", place, seconds)] * bool(seconds)
        tasks += [("visit", HOME)] * (action == RETURN)
    if astray := [wait.text for wait in waits if wait.phrase is None]:
        raise Unclear(f"'{astray[0]}' does not say where")
    if idle := [place for place in parts.places if all(task[1] != place for task in tasks)]:
        raise Unclear(f"it does not say what to do at '{idle[0]}'")
    return [Step(*task) for task in tasks]


def _steps(tasks: list[Step], sequence: list[str]) -> tuple[Step, ...]:
    stops = [place for place, _ in groupby(step.place for step in tasks)]
    if sequence and (again := [place for place in stops if stops.count(place) > 1]):
        raise Unclear(f"it is not clear when to be at '{again[0]}'; give the steps in order, joined by 'then'")
    tasks, steps = sorted(tasks, key=lambda step: [*sequence, step.place].index(step.place)), []
    for place, group in groupby(tasks, lambda step: step.place):
        here = list(dict.fromkeys(group))
        if Step("hover", place) in here and not any(step.seconds for step in here):
            raise Unclear(f"it does not say for how long to hover at '{place}'")
        steps += [step for step in here if step not in (Step("visit", place), Step("hover", place))] or here
    for end in (0, -1):  # every flight begins and ends there
        if steps and steps[end] == Step("visit", HOME):
            del steps[end]
    if not steps:
        raise Unclear("it gives nothing to do")
    return tuple(steps)


def _limits(meant: list[tuple[Figure, str | None]], avoids: bool) -> dict[str, float]:
    limits: dict[str, float] = {}
    for (text, _, _, (_, value), _), role in meant:
        if role is None or (role == "distance" and not avoids):
            raise Unclear(f"a plan has no place for '{text}'")
        if limits.setdefault(role, value) != value:
            raise Unclear(f"it gives more than one {role}, and a plan has one for the whole flight")
    return limits
