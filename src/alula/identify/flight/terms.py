"""From the errors of a tile of windows to each window's part in the cost.

A window starts from the measured state, nudged within the log's noise to where it fits best. Without that, the
noise that the controller also saw and answered would bias the fit.
"""

from typing import NamedTuple

import numpy as np

from alula.identify.fitting import soften
from alula.identify.flight.windows import NUDGES, TILE, Flown, Windows

LOST = 1e3  # the error of a prediction that is not finite
REWEIGHTINGS = 3


class Terms(NamedTuple):
    """For each window."""

    costs: np.ndarray
    gradients: np.ndarray
    hessians: np.ndarray
    squares: np.ndarray  # window, check, component: the errors' squares, in their own units
    nudges: np.ndarray


def groups_of(components: int) -> np.ndarray:
    """For each component of an error, a row that marks its group: position, velocity, attitude, rates or joints."""
    return np.eye(5)[np.minimum(np.arange(components) // 3, 4)]


def terms_of(tile: Windows, errors: np.ndarray, slopes: np.ndarray, scales: np.ndarray, noise: np.ndarray) -> Terms:
    """`errors` are by window, check and component; `slopes` have an axis of unknowns, then nudges, after the first."""
    groups, known = groups_of(len(scales)), tile.known[: errors.shape[1]].transpose(2, 0, 1)
    errors, slopes = errors / scales, (slopes / scales).reshape(TILE, slopes.shape[1], -1)
    lost = ~np.isfinite(errors.sum(axis=(1, 2)) + slopes.sum(axis=(1, 2)))
    errors[lost], slopes[lost] = LOST / scales, 0

    # The errors are all but linear in so small a nudge, which is in standard deviations here.
    slopes, by_nudge = slopes[:, :-NUDGES], slopes[:, -NUDGES:] * noise[:, None]
    unnudged = errors.reshape(TILE, 1, -1) - tile.nudges.T[:, None] / noise @ by_nudge
    for _ in range(REWEIGHTINGS):
        _, weights, curvature = soften(errors**2 @ groups, 3)
        weights = (weights * known @ groups.T).reshape(TILE, 1, -1)
        pull = by_nudge * weights
        inverse = np.linalg.inv(pull @ by_nudge.mT + np.eye(NUDGES))
        nudges = -unnudged @ pull.mT @ inverse
        errors = (unnudged + nudges @ by_nudge).reshape(errors.shape)

    weighted, shared = slopes * weights, slopes @ pull.mT
    return Terms(
        costs=(soften(errors**2 @ groups)[0] * known).sum(axis=(1, 2)) + (nudges**2).sum(axis=(1, 2)) / 2,
        gradients=(weighted @ errors.reshape(TILE, -1, 1))[..., 0],
        hessians=(weighted @ slopes.mT - shared @ inverse @ shared.mT) * curvature,
        squares=(errors * scales) ** 2,
        nudges=nudges[:, 0] * noise,
    )


def noise_of(flight: Flown) -> np.ndarray:
    """The white noise on each component of a nudge, from third differences in flight."""
    levels = []
    for channel, factor in zip(flight.log.states, (1, 1, 2, 1), strict=True):  # a quaternion holds half the angle
        flying = np.interp(channel.time, flight.log.position.time, flight.airborne) > 0.5
        sizes = np.linalg.norm(np.diff(channel.values[flying], 3, axis=0), axis=1)
        levels.append(factor * np.median(sizes) / 1.538 / 20**0.5)  # the median length of three unit normals
    return np.repeat(levels, 3) + 1e-9
