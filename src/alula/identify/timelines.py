"""Columns that were logged at different rates, on one clock."""

import numpy as np

from alula.core.errors import InputError

LONGEST_JITTER = 1.0  # s by which a row may be out of order


def in_time_order(source: str, columns: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The rows that have a time `t`, sorted by it, and with the first at zero."""
    rows = np.flatnonzero(~np.isnan(columns["t"]))
    times = columns["t"][rows]
    back = np.flatnonzero(np.diff(times) < -LONGEST_JITTER)
    if len(back) and times[-1] != times.min():  # newest first is fine
        raise InputError(
            f"{source}: the time goes back from {times[back[0]]:g} s to {times[back[0] + 1]:g} s; "
            "save each run as a file of its own, and give them all"
        )
    rows = rows[np.argsort(times, kind="stable")]
    return {key: values[rows] for key, values in columns.items()} | {"t": np.sort(times) - times.min()}


def held(values: np.ndarray) -> np.ndarray:
    """With each empty cell filled from the last one above it that is not."""
    return values[np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(len(values))))]


def period(times: np.ndarray) -> float:
    """The usual time between samples, which loggers often stamp in bursts."""
    span = min(10, len(times) - 1)
    return float(np.median(times[span:] - times[:-span]) / span) if span > 0 else np.inf
