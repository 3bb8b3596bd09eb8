"""A fit's report: one file that needs no network."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from alula.identify.fit import Fit, Series
from alula.report.page import fill

MOST_POINTS = 4000  # in a plot


def fit_page(fits: Sequence[Fit]) -> str:
    """Each fit's values, what it left undetermined, and its predictions against what was measured."""
    plots = [_plot(series) for fit in fits for series in fit.series]
    return fill("fit.html", name=fits[-1].airframe.name, fits=fits, plots=plots)


def _plot(series: Series) -> dict[str, Any]:
    gaps = np.isnan(series.predicted)
    shown = (np.arange(len(gaps)) % (1 + len(gaps) // MOST_POINTS) == 0) | np.diff(gaps, prepend=False)

    def numbers(values: np.ndarray) -> list[float | None]:
        return [float(f"{value:.6g}") if np.isfinite(value) else None for value in np.asarray(values)[shown]]

    return {key: numbers(getattr(series, key)) for key in ("x", "measured", "predicted")} | {
        "across": series.x_label,
        "mode": "markers" if series.scatter else "lines",
    }
