"""The one error that users are meant to see, and warnings."""

import logging
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from functools import cache
from typing import TypeVar

T = TypeVar("T")


class InputError(ValueError):
    """Bad input. The message names the cause and the fix, so it needs no traceback."""


@cache
def warn_once(message: str) -> None:
    logging.getLogger("alula").warning("%s", message)


def suggest(word: str, known: Iterable[str]) -> str:
    """The likely fix for a word that is not one of `known`."""
    names = sorted(known)
    folded = {name.lower(): name for name in names}
    close = get_close_matches(word.lower(), folded, n=1)
    return f"did you mean '{folded[close[0]]}'?" if close else f"choose from {', '.join(names)}"


def lookup(kind: str, name: object, registry: Mapping[str, T]) -> T:
    if not isinstance(name, str) or name not in registry:
        raise InputError(f"unknown {kind} '{name}': {suggest(str(name), registry)}")
    return registry[name]
