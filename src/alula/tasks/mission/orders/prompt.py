"""What the model is asked: a conversation of worked examples, and the schema that its answer must fit."""

import json
import tomllib
from collections.abc import Collection, Sequence
from importlib.resources import files
from typing import Any

from alula.tasks.mission.orders import cues
from alula.tasks.mission.orders.phrases import Figure, Parts, Phrase

ACTIONS = ("inspect", "map", "visit", "hover", "avoid")
RETURN, LAND = "return", "land"
UNSUPPORTED = (LAND, "deliver", "spray", "follow", "other")  # a small model more readily picks a verb than "other"
LABELS = (*ACTIONS, RETURN, "takeoff", "none", *UNSUPPORTED)
# For each kind of quantity, what the model may say that it is, and the order's field that it then fills.
ROLES: dict[str, dict[str, str | None]] = {
    "length": {"maximum": "ceiling", "minimum": "floor", "exact": "height", "distance": "distance"},
    "speed": {"speed": "speed"},
    "time": {"duration": "seconds", "deadline": "deadline"},
    "share": {"battery": "reserve", "other": None},
}


def conversation(order: str) -> list[dict[str, str]]:
    """All but the last message are the same for every order and site, so a model need read them only once."""
    prompt = tomllib.loads((files(__package__) / "prompt.toml").read_text(encoding="utf-8"))
    messages = [{"role": "system", "content": prompt["instructions"].strip()}]
    for example in prompt["example"]:
        question, answer = example.pop("order"), json.dumps(example)
        messages += [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]
    return [*messages, {"role": "user", "content": order}]


def schema(order: str, parts: Parts, areas: Collection[str]) -> dict[str, Any]:
    """It offers only what makes sense: no map of a point, no hover without a time, and no "under" for a floor."""
    timed = any(figure.quantity.kind == "time" for figure in parts.figures)

    def labels(phrase: Phrase) -> list[str]:
        if phrase.places and cues.negated(phrase.rest.partition("@")[0]):
            return ["avoid", "none"]
        if verbs := cues.verbs(phrase.rest):
            return verbs + [RETURN] * (verbs == ["visit"] and not phrase.places)
        offered = {"map": all(place in areas for place in phrase.places), "hover": timed, RETURN: not phrase.places}
        return [label for label in LABELS if offered.get(label, True)]

    def roles(figure: Figure, previous: Figure | None) -> list[str]:
        if (kind := figure.quantity.kind) == "length" and cues.is_distance(figure):
            return ["distance"]
        if kind == "length" and (upper := cues.is_upper(figure, previous)) is not None:
            return ["maximum"] if upper else ["minimum", "distance"]
        return list(ROLES[kind])

    fields = {"actions": _table({phrase.text: _choice(labels(phrase)) for phrase in parts.phrases})}
    if parts.figures:
        pairs = zip(parts.figures, [None, *parts.figures], strict=False)
        fields["limits"] = _table({figure.text: _choice(roles(figure, previous)) for figure, previous in pairs})
    if cues.sequence(order, parts) is None:
        count = len(parts.places)
        fields["sequence"] = {"type": "array", "items": _choice(parts.places), "minItems": count, "maxItems": count}
    return _table(fields)


def _table(fields: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def _choice(options: Sequence[str]) -> dict[str, Any]:
    return {"type": "string", "enum": list(options)}
