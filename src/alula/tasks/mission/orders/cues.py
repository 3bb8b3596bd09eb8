"""What plain words settle, so that the model is not asked. Small ones get these wrong, at times dangerously."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from alula.tasks.mission.orders.order import Unclear

if TYPE_CHECKING:
    from alula.tasks.mission.orders.phrases import Figure, Parts

NEGATION = r"no|not|never|without|except|avoid\w*|skip\w*|\w+n.t|dont|cannot"
# The trade's own verbs. Those for getting somewhere count only where there is no other, and no errand.
VERBS = {
    "inspect": r"inspect\w*|examin\w+|check(?:s|ed|ing)?|circl\w+|orbit\w*|look (?:at|over)|fly a?round",
    "map": r"map(?:s|ped|ping)?|survey\w*|scan\w*|sweep\w*|grid|orthomosaic",
    "hover": r"hover\w*",
}
GOING, ERRAND = r"visit\w*|overfly|fly over|(?:go|fly|get|head|heading|way)(?: out| over)? to", "with|to .* to"
BELOW, ABOVE = "under|below|beneath|lower|less|up to|at most", "over|above|higher|more|exceed(?:ing)?|at least|between"
CEILING = r"max\w*|ceiling|limit\w*|at most|or less|or lower"  # on either side of the number
TIMING = "before|after|prior|first|last|finish|start|begin|end|once|when"
# Words that a plan has no room for, unless the order has a quantity of that kind too.
VAGUE = [
    (r"(?:stay|keep|fly)(?:ing)? (?:\w+ )?(?:low|high)|(?:low|high) (?:altitude|level|up)", "length", "give a height"),
    (r"(?:hover|wait|loiter|linger)(?:ing)?|hold(?:ing)? (?:position|over|above|at)", "time", "say for how long"),
    (r"slow(?:ly)?", "speed", "give a speed"),
    (
        r"(?<!see )(?<!check )if|unless|until|or(?! less| lower| more| higher)",
        None,
        "a plan has no conditions or choices",
    ),
    (r"twice|(?:two|three|four|five|several) (?:times|laps)|repeat\w*", None, "name each step as often as it is flown"),
]


def require_definite(order: str, parts: Parts) -> None:
    for pattern, kind, fix in VAGUE:
        if (found := _find(pattern, order)) and all(figure.quantity.kind != kind for figure in parts.figures):
            raise Unclear(f"'{found[0]}' leaves it open what to fly; {fix}")
    for figure in parts.figures:
        if figure.quantity.kind == "length" and _find("within", figure.before) and not negated(figure.before):
            raise Unclear(f"a plan has no place for '{figure.text}'")


def verbs(phrase: str) -> list[str]:
    """The actions that it has a verb for."""
    found = [action for action, pattern in VERBS.items() if _find(pattern, phrase)]
    return found or ["visit"] * bool(_find(GOING, phrase) and not _find(ERRAND, phrase))


def is_distance(figure: Figure) -> bool:
    return bool(_find("away|clear of", figure.text) or (_find("within", figure.before) and negated(figure.before)))


def negated(words: str) -> bool:
    return bool(_find(NEGATION, words))


def is_upper(figure: Figure, previous: Figure | None) -> bool | None:
    """Whether a length is an upper bound or a lower one, if the words before it say."""
    if previous and _find("between$", previous.before) and figure.before.lower() == "and":
        return True
    below, above = (bool(_find(f"(?:{cue})(?: than)?$", figure.before)) for cue in (BELOW, ABOVE))
    if not (below or above) and _find(CEILING, figure.text) and not _find(r"lower limit|min\w*", figure.text):
        return True
    return None if below == above else below != negated(figure.before)


def sequence(order: str, parts: Parts) -> list[int] | None:
    """The phrases in the order in which they are flown, or `None` if that takes the model."""
    flown, settled = list(range(len(parts.phrases))), not _find(TIMING, order) or len(parts.places) < 2
    for index, (text, *_) in enumerate(parts.phrases):
        opens = not index or _find("^(?:and|then)", text) or order[: order.find(text)].rstrip()[-1:] in ".;!"
        sooner, later = _find("^(?:after|once|when)(?! that| which)|^but first", text), _find("^before|^prior to", text)
        settled |= bool(sooner or later)
        if (sooner and not opens) or (later and opens and index + 1 < len(flown)):
            first = index - bool(sooner)
            flown[first : first + 2] = flown[first + 1], flown[first]
    return flown if settled else None


def _find(pattern: str, text: str) -> re.Match[str] | None:
    return re.search(rf"\b(?:{pattern})\b", text, re.IGNORECASE)
