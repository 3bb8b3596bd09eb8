"""The flight check: a policy flown through unseen episodes of every case, and pushed until it fails."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np
from pydantic import Field

from alula.assess.cases import MARGIN_EPISODES, check_trials, margin_levels, margin_trial, time_allowed
from alula.assess.flights import Track, fly
from alula.core.policy import Policy
from alula.core.settings import Positive, Settings
from alula.physics.variation import Change
from alula.tasks.control.pose import Pose

SETTLED = 0.5  # s at the end of an episode, throughout which it must be within the limits


class CheckSettings(Settings):
    episodes: int = Field(768, ge=1, le=100_000)
    """Shared evenly between the cases."""
    success: float = Field(0.99, ge=0, le=1)
    """The share of episodes that must succeed."""
    position: Positive = 0.05
    """Metres from the setpoint within which an episode must end."""
    attitude: Positive = float(np.radians(5))
    """The same for attitude or heading, in radians."""
    tilt: float = Field(np.pi, ge=0, le=np.pi)
    """The steepest pose that is asked of a frame that can hold it, in radians."""
    margins: bool = True
    """Also push each parameter until the policy fails."""


class Result(NamedTuple):
    """Of one episode, or the mean of many. The errors of an episode that crashed count until the crash."""

    success: float
    crashed: float
    position_error: float  # m, at the end
    attitude_error: float  # rad, at the end
    rms_error: float  # m, throughout
    height_lost: float  # m below the start, at the lowest


class Margin(NamedTuple):
    """The last change that the policy still flew with."""

    value: float
    found: bool  # false if it flew with every change that was tried


@dataclass(frozen=True)
class Check:
    limits: CheckSettings
    seconds: float  # allowed for an episode
    reach: float  # rad of tilt that the airframe can hold; 0 if it controls only its heading
    overall: Result
    cases: dict[str, Result]
    margins: dict[str, dict[str, Margin]]
    tracks: dict[str, Track] = field(repr=False)  # the first episode of each case

    @property
    def passed(self) -> bool:
        return self.overall.success >= self.limits.success

    @property
    def metrics(self) -> dict[str, float]:
        """The headline figures: means over all episodes, then over those of one case."""
        metrics = {name: getattr(self.overall, name) for name in Result._fields[:4]}
        for name, case, figure in (
            ("tracking_error", "tracking", "rms_error"),
            ("wind_error", "wind", "rms_error"),
            ("height_lost", "throw", "height_lost"),
        ):
            if case in self.cases:
                metrics[name] = getattr(self.cases[case], figure)
        return metrics


def check(
    task: Pose, policy: Policy, limits: CheckSettings, seed: int, progress: Callable[[float], None] = lambda _: None
) -> Check:
    """`progress` is told the share that is done."""
    cases, levels = check_trials(task, limits.tilt), margin_levels(task) if limits.margins else {}
    names = list(islice(cycle(cases), limits.episodes))
    trials = [cases[name] for name in names]
    for (name, _), changes in levels.items():
        trials += [margin_trial(task, name, level) for level in changes.repeat(MARGIN_EPISODES)]

    results, tracks = np.empty((len(trials), len(Result._fields))), {}
    for done, (index, track) in enumerate(fly(task, policy, trials, seed), start=1):
        results[index] = _judge(track, limits, round(SETTLED / float(task.vehicle.dt)))
        if index < min(len(cases), len(names)):
            tracks[index] = Track(*(column[: _flown(track)].copy() for column in track))
        progress(done / len(trials))

    checked, pushed = np.split(results, [len(names)])
    return Check(
        limits=limits,
        seconds=time_allowed(task),
        reach=float(task.handling.reach or 0),
        overall=Result(*checked.mean(axis=0).tolist()),
        cases={names[i]: Result(*checked[i :: len(cases)].mean(axis=0).tolist()) for i in sorted(tracks)},
        margins=_margins(levels, (bool(level.all()) for level in pushed[:, 0].reshape(-1, MARGIN_EPISODES))),
        tracks={names[i]: tracks[i] for i in sorted(tracks)},
    )


def _flown(track: Track) -> int:
    """How many steps came before a failure; at least one."""
    return max(1, int(track.failed.argmax())) if track.failed.any() else len(track.failed)


def _judge(track: Track, limits: CheckSettings, settled: int) -> Result:
    steps, crashed = _flown(track), bool(track.failed.any())
    miss, angle, height = (track.position_error[:steps], track.attitude_error[:steps], track.position[:steps, 2])
    within = miss[-settled:].max() <= limits.position and angle[-settled:].max() <= limits.attitude
    rms = np.sqrt(miss @ miss / steps)
    return Result(
        within and not crashed, crashed, miss[-settled:].mean(), angle[-settled:].mean(), rms, height[0] - height.min()
    )


def _margins(levels: dict[tuple[str, str], np.ndarray], verdicts: Iterator[bool]) -> dict[str, dict[str, Margin]]:
    margins: dict[str, dict[str, Margin]] = {}
    for (name, side), changes in levels.items():
        steps = [*islice(verdicts, len(changes)), False].index(False)
        value = float(changes[steps - 1]) if steps else getattr(Change(), name)
        margins.setdefault(name, {})[side] = Margin(value, steps < len(changes))
    return margins
