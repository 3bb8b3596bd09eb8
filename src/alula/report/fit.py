"""A fit's report: one file that needs no network."""

from collections.abc import Sequence
from importlib.resources import files
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from alula.identify.fit import Fit, Series

MOST_POINTS = 4000  # in a plot


def fit_page(fits: Sequence[Fit]) -> str:
    """Each fit's values, what it left undetermined, and its predictions against what was measured."""
    templates = Environment(loader=PackageLoader("alula.report"), autoescape=True, undefined=StrictUndefined)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates.get_template("fit.html").render(
        name=fits[-1].airframe.name,
        fits=fits,
        plots=[_plot(series) for fit in fits for series in fit.series],
        plotly=(files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8"),
    )


def _plot(series: Series) -> dict[str, Any]:
    gaps = np.isnan(series.predicted)
    shown = (np.arange(len(gaps)) % (1 + len(gaps) // MOST_POINTS) == 0) | np.diff(gaps, prepend=False)

    def numbers(values: np.ndarray) -> list[float | None]:
        return [float(f"{value:.6g}") if np.isfinite(value) else None for value in np.asarray(values)[shown]]

    return {key: numbers(getattr(series, key)) for key in ("x", "measured", "predicted")} | {
        "across": series.x_label,
        "mode": "markers" if series.scatter else "lines",
    }
