"""A film as the page's data."""

from base64 import b64encode
from typing import Any

import jax
import numpy as np

from alula.assess.scores import Film
from alula.sensors.shapes import FAR

FRAME_RATE = 25  # Hz
MOST_POINTS = 2000  # on a learning curve, or in a replay
MOST_PIXELS = 1_000_000  # of one sensor in one replay, which past that shows fewer of its images
MOST_NUMBERS = 200_000  # likewise, of one kind of moving solid
MOST_MOTIONS = 30_000  # and of a team's positions


def footage(film: Film, rate: int) -> dict[str, Any]:
    """Its frames are counted back from the last, so that the end is among them."""
    motion = film.shots.position + film.shots.velocity
    count = int(np.isfinite(motion).reshape(len(motion), -1).all(axis=1).sum())
    stride = max(rate // FRAME_RATE, count // MOST_POINTS, motion.size // MOST_MOTIONS, 1)
    shots = jax.tree.map(lambda rows: np.nan_to_num(rows[(count - 1) % stride : count : stride]), film.shots)
    gauges = {name: short(rows) for name, rows in (shots.gauges or {}).items()}
    joints = gauges.pop("joints", None)
    return {
        "dt": stride / rate,
        "succeeded": film.succeeded,
        "position": short(shots.position),
        "attitude": short(shots.attitude),
        "velocity": short(shots.velocity),
        "target": None if shots.target is None else short(shots.target),
        "solids": {kind: _solids(solids) for kind, solids in shots.scene._asdict().items() if solids},
        "pictures": {name: _picture(frames) for name, frames in shots.pictures.items()},
        "team": {name: short(rows) for name, rows in shots.team.items()},
        "gauges": gauges,
        "joints": joints,
    }


def short(values: Any) -> list[Any]:
    return np.asarray(values, float).round(4).tolist()


def greys(image: np.ndarray) -> np.ndarray:
    """From black for zero, or the least value if that is lower, to white for the greatest."""
    low = min(image.min(), 0)
    return np.uint8(255 * (image - low) / max(image.max() - low, 1e-9))  # type: ignore[return-value]


def _solids(solids: Any) -> dict[str, Any]:
    """In every few frames, a row for each solid, with its fields in the order of its class."""
    table = np.stack(jax.tree.leaves(solids), axis=-1)
    if hasattr(solids, "centre"):
        table = table[:, (np.abs(table[..., :3]).max(axis=-1) < FAR / 2).any(axis=0)]
    every = len(table) if (table == table[0]).all() else 1 + table.size // MOST_NUMBERS
    return {"every": every, "frames": short(table[::every])}


def _picture(frames: np.ndarray) -> dict[str, Any]:
    every = 1 + frames.size // MOST_PIXELS
    pixels = b64encode(greys(frames[::every]).tobytes()).decode()
    return {"every": every, "shape": frames.shape[1:], "pixels": pixels, "white": float(frames.max())}
