"""A task's charts as the page's data."""

from collections.abc import Mapping
from html import escape
from math import isfinite
from typing import Any

import numpy as np


def inert(part: Any) -> Any:
    """As JSON, in which Plotly finds no markup but line breaks."""
    if isinstance(part, str):
        return escape(part, quote=False).replace("\n", "<br>")
    if isinstance(part, Mapping):
        return {key: inert(value) for key, value in part.items()}
    if isinstance(part, list | tuple):
        return list(map(inert, part))
    if hasattr(part, "__array__"):
        return inert(np.asarray(part).tolist())
    if isinstance(part, float):
        return float(f"{part:.7g}") if isfinite(part) else None
    return part
