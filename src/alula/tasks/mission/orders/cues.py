"""What plain words settle, so that the model is not asked. Small ones get these wrong, at times dangerously."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from alula.tasks.mission.orders.phrases import Figure, Parts

NEGATION = (
    r"no|not|never|nothing|nowhere|neither|nor|without|except|(?:avoid|skip|refrain|prevent)\w*"
    r"|\w+n['\u2019]t|(?:do|ca|wo|must|should)nt|cannot"
)
# The trade's own verbs. Those for getting somewhere count only where there is no other, and no errand.
VERBS = {
    "inspect": r"inspect\w*|examin\w+|check(?:s|ed|ing)?|circl\w+|orbit\w*|look (?:at|over)|fly a?round",
    "map": r"map(?:s|ped|ping)?|survey\w*|scan\w*|sweep\w*|grid|orthomosaic",
    "hover": r"hover\w*",
}
GOING, ERRAND = r"visit\w*|overfly|fly over|(?:go|fly|get|head|heading|way)(?: out| over)? to", "with|to .* to"
BELOW = "under|below|beneath|lower|less|slower|up to|at most"
ABOVE = "over|above|higher|more|faster|exceed(?:ing)?|at least|between"
CEILING = r"max\w*|ceiling|limit\w*|at most|or less|or lower"  # on either side of the number
KEEPING = r"(?:stay|keep|remain|maintain)\w*|fly|always|and|but"  # after which "above" is surely a floor
TIMING = "before|after|prior|first|last|finish|start|begin|end|once|when"


def verbs(phrase: str) -> list[str]:
    """The actions that it has a verb for."""
    found = [action for action, pattern in VERBS.items() if find(pattern, phrase)]
    return found or ["visit"] * bool(find(GOING, phrase) and not find(ERRAND, phrase))


def is_distance(figure: Figure) -> bool:
    apart = find("away|clear of", figure.text) or re.match("from (?:the )?@", figure.after)
    return bool(apart or (find("within", figure.before) and negated(figure.before)))


def negated(words: str) -> bool:
    return bool(find(NEGATION, words))


def is_upper(figure: Figure, previous: Figure | None) -> bool | None:
    """Whether a length is an upper bound or a lower one, if the words before it say."""
    if previous and find("between$", previous.before) and figure.before.lower() == "and":
        return True
    below, above = _bounds(figure)
    if not (below or above) and find(CEILING, figure.text) and not find(r"lower limit|min\w*", figure.text):
        return True
    if above and not negated(figure.before) and not find(f"(?:^|(?:{KEEPING}) )(?:{ABOVE})", figure.before):
        return None
    return None if below == above else below != negated(figure.before)


def is_lower(figure: Figure) -> bool:
    below, above = _bounds(figure)
    return bool(find("min|minimum", figure.text)) or (below != above and above != negated(figure.before))


def _bounds(figure: Figure) -> list[bool]:
    return [bool(find(f"(?:{cue})(?: than)?$", figure.before)) for cue in (BELOW, ABOVE)]


def sequence(order: str, parts: Parts) -> list[int] | None:
    """The phrases in the order in which they are flown, or `None` if that takes the model."""
    flown, settled = list(range(len(parts.phrases))), not find(TIMING, order) or len(parts.places) < 2
    for index, (text, *_) in enumerate(parts.phrases):
        opens = not index or find("^(?:and|then)", text) or order[: order.find(text)].rstrip()[-1:] in ".;!"
        sooner, later = find("^(?:after|once|when)(?! that| which)|^but first", text), find("^before|^prior to", text)
        settled |= bool(sooner or later)
        if (sooner and not opens) or (later and opens and index + 1 < len(flown)):
            first = index - bool(sooner)
            flown[first : first + 2] = flown[first + 1], flown[first]
    return flown if settled else None


def find(pattern: str, text: str) -> re.Match[str] | None:
    return re.search(rf"\b(?:{pattern})\b", text, re.IGNORECASE)
