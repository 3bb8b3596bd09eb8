"""Which of a site's places the words of an order stand for."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from alula.tasks.mission.orders.order import Unclear
from alula.tasks.mission.orders.words import words_of

JOINERS = {"and", "then", "the", ",", "&"}  # within "fields A, B and C" or "the north and the south mast"
LISTING = JOINERS | {"also", "followed", "by", "as", "well", "plus"}  # between places that share a verb
OWN_VERBS = {"is", "are", "has", "have", "needs", "need", "must", "should", "can"}
EVERY = {"each", "every"}


class Mention(NamedTuple):
    """Of one place, or of a list of them."""

    start: int  # among the words
    stop: int
    places: list[str]


def mentions(words: list[str], places: Mapping[str, Sequence[str]]) -> list[Mention]:
    """`places` has the names of each. One is found by a whole name, by its noun if no other has that, or in a list."""
    spelt = ((place, [word.plain for word in words_of(name)]) for place, each in places.items() for name in each)
    names = sorted(((place, name) for place, name in spelt if name), key=lambda pair: -len(pair[1]))
    taken: dict[int, list[str]] = {}  # the places that each word begins to name
    for place, name in names:
        for start in range(len(words)):
            span = range(start, start + len(name))
            if words[start : span.stop] == name and taken.keys().isdisjoint(span):
                taken |= {index: [place] * (index == start) for index in span}
    for index, word in enumerate(words):
        if kin := [(place, name) for place, name in names if _noun(name) in (word, _singular(word))]:
            taken = _by_noun(words, index, kin, index in taken) | taken

    found: list[Mention] = []
    for index, named in sorted(taken.items()):
        between = set(words[found[-1].stop : index]) if found else {"."}
        following = next((word for at, word in enumerate(words) if at > index and at not in taken), "")
        if not between or (between <= LISTING and following not in OWN_VERBS):
            found[-1] = Mention(found[-1].start, index + 1, found[-1].places + named)
        else:
            found.append(Mention(index, index + 1, named))
    return found


def _by_noun(words: list[str], index: int, kin: list[tuple[str, list[str]]], named: bool) -> dict[int, list[str]]:
    """`kin` are the places that have this word as their noun."""
    near, picked = _listed(words, index, {mark for _, name in kin for mark in name}), dict[int, list[str]]()
    for place, name in kin:
        if (own := set(name) - {_noun(name)}) and own <= near.keys():
            picked = {near[mark]: [place] * (mark == min(own, key=near.__getitem__)) for mark in own} | picked
    if picked or named:
        return {index: []} | picked
    before, family = words[index - 1] if index else "", sorted({place for place, _ in kin})
    plural = all(_noun(name) != words[index] for _, name in kin)
    if (plural and before in ("the", "all", "both")) or before in EVERY or (len(family) == 1 and before == "the"):
        return {index: family}
    if len(family) > 1 and before in ("the", "a", "that"):
        raise Unclear(f"'{before} {words[index]}' could be {' or '.join(map(repr, family[:6]))}; say which")
    return {}


def _noun(name: list[str]) -> str:
    """Of "north mast" or "field B"."""
    return next((word for word in reversed(name) if len(word) > 2 and word.isalpha()), name[-1])


def _singular(word: str) -> str:
    return re.sub(r"(?<=[sxh])es$|s$", "", re.sub("ies$", "y", word))


def _listed(words: list[str], index: int, marks: set[str]) -> dict[str, int]:
    """Where each of the marks stands, in the list that runs either way from this word."""
    found = {}
    for step in (-1, 1):
        at = index + step
        while 0 <= at < len(words) and words[at] in marks | JOINERS and words[at] != words[index]:
            following = words[at + 1] if at + 1 < len(words) else ","
            article = words[at] == "a" and at != index + 1 and following.isalpha() and following not in JOINERS
            if words[at] in marks and not article:
                found[words[at]] = at
            at += step
    return found
