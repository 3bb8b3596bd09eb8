"""report.html: one file that needs no network."""

from importlib.resources import files
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from alula.airframes.schema import Airframe, Rotor, unit
from alula.assess.evaluation import Evaluation
from alula.assess.flights import Track
from alula.assess.scores import Scores
from alula.report.tables import conditions, tables

FRAME_RATE, LONGEST = 25, 20.0  # Hz, and s of a track that are shown
MOST_POINTS = 2000  # on a learning curve


def render(
    evaluation: Evaluation | Scores, flight: tuple[Airframe, int] | None, curves: dict[str, list[float]], subtitle: str
) -> str:
    """`flight` is a flight task's airframe and rate."""
    every = 1 + len(curves.get("reward", ())) // MOST_POINTS
    data = {"every": every, "curves": {name: _short(values[::every]) for name, values in curves.items()}}
    if flight and isinstance(evaluation, Evaluation):
        data |= _replay(evaluation, *flight)
    templates = Environment(loader=PackageLoader("alula.report"), autoescape=True, undefined=StrictUndefined)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates.get_template("report.html").render(
        title=f"{evaluation.task} on {flight[0].name}" if flight else evaluation.task,
        subtitle=subtitle,
        flies=bool(flight),
        evaluation=evaluation,
        conditions=conditions(evaluation),
        tables=tables(evaluation),
        non_finite=int(sum(curves.get("non_finite", ()))),
        data=data,
        plotly=(files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8"),
    )


def _replay(evaluation: Evaluation, airframe: Airframe, rate: int) -> dict[str, Any]:
    stride = rate // FRAME_RATE
    frames = slice(0, round(LONGEST * rate), stride)
    return {
        "dt": stride / rate,
        "rotors": [
            {
                "position": rotor.position,
                "axis": unit(rotor.axis).tolist(),
                "hinge": rotor.tilt_axis and unit(rotor.tilt_axis).tolist(),
                "radius": drawn_radius(airframe, rotor),
            }
            for rotor in airframe.rotors
        ],
        "arm": airframe.arm,
        "tracks": {
            name: {case: _track(track, frames) for case, track in check.tracks.items()}
            for name, check in evaluation.checks.items()
        },
    }


def drawn_radius(airframe: Airframe, rotor: Rotor) -> float:
    return rotor.radius or airframe.arm * min(0.45, 0.9 * np.sin(np.pi / max(2, len(airframe.rotor))))


def _short(values: Any) -> list[Any]:
    return np.asarray(values, float).round(4).tolist()


def _track(track: Track, frames: slice) -> dict[str, list[Any]]:
    return {name: _short(column[frames]) for name, column in track._asdict().items() if name != "failed"}
