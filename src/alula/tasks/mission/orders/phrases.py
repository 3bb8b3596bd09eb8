"""An order cut into phrases, each with at most one mention of places or one number.

Asked for a whole plan at once, a small model invents steps and drops others. Asked what each phrase means, it cannot.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from alula.tasks.mission.orders.cues import verbs
from alula.tasks.mission.orders.names import Mention, mentions
from alula.tasks.mission.orders.order import Unclear
from alula.tasks.mission.orders.words import Quantity, words_of

MARKS = set(",;.:!?")
BREAKS = MARKS | {"and", "then", "but", "while", "before", "after", "when", "without", "except"}  # each begins a clause
FILLERS = BREAKS | {"go", "please", "first", "next", "finally", "now", "also", "that", "afterwards"}  # make no clause
PRONOUNS = {"it", "its", "them", "their", "there"}
STRAGGLER = r"@ (, and|and|,) (the \w+( \w+)?|\w)$"  # the end of a list, as in "the barn and the silo"


class Phrase(NamedTuple):
    text: str
    places: list[str]  # that it names, or refers back to
    rest: str  # its words, with @ for those that name places


class Figure(NamedTuple):
    text: str
    before: str  # the part of it that leads up to the number
    after: str  # the words that follow, with @ for those that name places
    quantity: Quantity
    phrase: int | None  # the nearest that has places


class Parts(NamedTuple):
    phrases: list[Phrase]
    figures: list[Figure]
    outline: str  # the words, with @ for those that name places, and a number as its kind: #length

    @property
    def places(self) -> list[str]:
        return list(dict.fromkeys(place for phrase in self.phrases for place in phrase.places))


def parts_of(text: str, places: Mapping[str, Sequence[str]]) -> Parts:
    words = words_of(text)
    plain = [word.plain for word in words]
    found, phrases, figures = mentions(plain, places), list[Phrase](), list[Figure]()
    named = {index for mention in found for index in range(mention.start, mention.stop)}
    masked = ["@" if index in named else word for index, word in enumerate(plain)]
    for index, word in enumerate(words):
        if index not in named and not word.quantity and (word.plain[0].isdigit() or word.plain in ("half", "quarter")):
            raise Unclear(f"'{word.plain}' is neither part of a place's name nor a number with a unit, such as 30 m")

    def quote(start: int, stop: int) -> str:
        return text[words[start].start : words[stop - 1].stop].strip(" ,;.:!?")

    def phrase(start: int, stop: int, places: list[str]) -> Phrase:
        return Phrase(quote(start, stop), places, " ".join(masked[start:stop]))

    for start, stop in _clauses(plain, named):
        own = [mention for mention in found if start <= mention.start < stop]
        numbers = [index for index in range(start, stop) if words[index].quantity and index not in named]
        cuts = [start, *(mention.stop for mention in own)]
        if own and not any(index >= cuts[-1] for index in numbers):
            cuts[-1] = stop
        phrases += [phrase(*cut, mention.places) for cut, mention in zip(pairwise(cuts), own, strict=True)]
        if not own and re.search(STRAGGLER, " ".join(masked[max(start - 2, 0) : stop])):
            raise Unclear(f"'{quote(start, stop)}' names no place of the site")
        if not own and (not numbers or _has_object(plain[start : numbers[0]])):
            earlier = phrases[-1].places if phrases and PRONOUNS & set(plain[start:stop]) else []
            phrases.append(phrase(start, stop, earlier))
        for index in numbers:
            first, last = _around(index, start, stop, own, numbers)
            later = sum(mention.start > index for mention in own[1:])
            near = max((at for at, each in enumerate(phrases) if each.places), default=None)
            before = text[words[first].start : words[index].start].strip()
            said = quote(first, last), before, " ".join(masked[index + 1 : last])
            figures.append(Figure._make([*said, words[index].quantity, near and near - later]))
    pairs = zip(words, masked, strict=True)
    outline = (f"#{word.quantity.kind}" if word.quantity and mask != "@" else mask for word, mask in pairs)
    return Parts(phrases, figures, " ".join(outline))


def _has_object(words: list[str]) -> bool:
    return "the" in words or not {"inspect", "map"}.isdisjoint(verbs(" ".join(words)))


def _clauses(words: list[str], named: set[int]) -> Iterator[tuple[int, int]]:
    start = 0
    for index, word in enumerate([*words, "."]):
        if word in BREAKS and index not in named and not FILLERS.issuperset(words[start:index]):
            yield next(at for at in range(start, index) if words[at] not in MARKS), index
            start = index


def _around(index: int, start: int, stop: int, own: list[Mention], numbers: list[int]) -> tuple[int, int]:
    """The words that say what a number is for: back to the last place or number, and on to the next place."""
    ends = [start, *(mention.stop for mention in own), *(number + 1 for number in numbers), stop]
    following = min(end for end in [*ends, stop + 1] if end > index + 1)
    return max(end for end in ends if end <= index), index + 1 if following - 1 in numbers else min(following, stop)
