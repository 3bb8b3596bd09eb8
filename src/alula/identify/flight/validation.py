"""How well an airframe predicts a flight, open loop."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from alula.core.task import as_arrays
from alula.identify.fit import Series
from alula.identify.flight.prediction import Conditions, predict
from alula.identify.flight.windows import CHECKS, HORIZON, STATE, Flown

QUANTITIES = {"position": "m", "velocity": "m/s", "attitude": "rad", "rates": "rad/s"}

Errors = dict[str, dict[str, float]]


def mean_errors(conditions: Sequence[Conditions], flights: Sequence[Flown], starts: Sequence[np.ndarray]) -> Errors:
    """The mean size of the error at the end of the windows, for the model and for a state held constant."""
    model, hold = [], []
    for condition, flight, times in zip(conditions, flights, starts, strict=True):
        errors, states = _predicted(condition, flight, times, slice(-1, None), slice(None, None, CHECKS))
        first, last = states[:, 0], states[:, 1]
        turn = (_rotation(first).inv() * _rotation(last)).as_rotvec()
        model.append(errors[:, 0, :12])
        hold.append(np.hstack([(last - first)[:, :6], turn, (last - first)[:, 10:STATE]]))
    sizes = (np.linalg.norm(np.concatenate(errors).reshape(-1, 4, 3), axis=2).mean(axis=0) for errors in (model, hold))
    return {
        name: dict(zip(QUANTITIES, size.tolist(), strict=True))
        for name, size in zip(("model", "hold"), sizes, strict=True)
    }


def unexplained_turning(
    conditions: Sequence[Conditions], flights: Sequence[Flown], starts: Sequence[np.ndarray]
) -> float:
    """The error of roll and pitch rates over that of guessing no change or no rate, at the model's best horizon."""
    parts = [
        _predicted(*each, slice(None), slice(None))
        for each in zip(conditions, flights, starts, strict=True)
        if len(each[2])
    ]
    errors, states = map(np.concatenate, zip(*parts, strict=True))
    rates = states[..., 10:12]
    model, held, none = (
        np.linalg.norm(error, axis=2).mean(axis=0)
        for error in (errors[..., 9:11], rates[:, 1:] - rates[:, :1], rates[:, 1:])
    )
    return float((model / np.maximum(np.minimum(held, none), 1e-9)).min())


def plots(conditions: Conditions, flight: Flown, starts: np.ndarray) -> list[Series]:
    """Windows laid end to end, each predicted from the measured state at its start."""
    starts = starts[np.unique((starts - starts[0] + 1e-4) // HORIZON, return_index=True)[1]]
    errors, states = _predicted(conditions, flight, starts, slice(None), slice(None))
    errors = np.concatenate([0 * errors[:, :1], errors], axis=1).reshape(-1, errors.shape[-1])
    states[..., :3] += flight.log.position.at(starts)[:, None]
    states = states.reshape(-1, states.shape[-1])
    attitudes = [_rotation(states), _rotation(states) * Rotation.from_rotvec(errors[:, 6:9])]
    angles, guessed = (attitude.as_euler("ZYX")[:, ::-1] for attitude in attitudes)
    errors[:, 6:9] = (guessed - angles + np.pi) % (2 * np.pi) - np.pi
    measured = np.hstack([states[:, :6], np.unwrap(angles, axis=0), states[:, 10:]])

    def broken(values: np.ndarray) -> np.ndarray:
        return np.pad(values.reshape(len(starts), -1), ((0, 0), (0, 1)), constant_values=np.nan).ravel()

    turns = ("Roll", "Pitch", "Yaw")
    titles = [(f"{name} {axis}", QUANTITIES[name.lower()]) for name in ("Position", "Velocity") for axis in "xyz"]
    titles += [(turn, "rad") for turn in turns] + [(f"{turn} rate", "rad/s") for turn in turns]
    if flight.log.joints and flight.log.joint_targets:
        titles += [(f"Joint {number + 1}", "rad") for number in range(measured.shape[1] - 12)]
    time = broken(starts[:, None] + np.linspace(0, HORIZON, CHECKS + 1))
    columns = zip(titles, measured.T, (measured + errors).T, strict=False)
    return [Series(title, unit, time, broken(real), broken(guess)) for (title, unit), real, guess in columns]


def _predicted(
    conditions: Conditions, flight: Flown, starts: np.ndarray, checks: slice, marks: slice
) -> tuple[np.ndarray, np.ndarray]:
    """Errors at some `checks` and measured states at some `marks`, each by window, time and component."""
    conditions = as_arrays(conditions)
    parts = [
        (np.asarray(predict(conditions, tile))[checks].copy(), tile.states[marks].copy())
        for tile in flight.tiles(starts)
    ]
    errors, states = (
        np.concatenate(column, axis=-1).transpose(2, 0, 1)[: len(starts)].astype(float)
        for column in zip(*parts, strict=True)
    )
    return errors, states


def _rotation(states: np.ndarray) -> Rotation:
    return Rotation.from_quat(states[:, 6:10], scalar_first=True)
