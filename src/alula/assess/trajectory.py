"""A user's own path, flown by a policy and by the baselines."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from alula.assess.cases import time_allowed
from alula.assess.evaluation import plain
from alula.assess.flights import Track, Trial, means
from alula.assess.scripts import Script
from alula.assess.venues import Venue
from alula.core.policy import Policy
from alula.tasks.control.cases import CRUISE_HEIGHT, Case
from alula.tasks.control.pose import Pose

if TYPE_CHECKING:  # it imports SciPy
    from alula.assess.waypoints import Waypoints

EPISODES = 16


class Course(NamedTuple):
    script: Script
    begins: int  # the step at which the user's path does

    @staticmethod
    def of(waypoints: "Waypoints", task: Pose) -> "Course":
        return Course(*waypoints.script(float(task.vehicle.dt), time_allowed(task) / 2))

    @property
    def path(self) -> Script:
        return Script(*(column[self.begins :] for column in self.script))


@dataclass(frozen=True)
class Laps:
    """One pilot's. The errors of an episode that crashed count until the crash."""

    results: list[dict[str, float]]  # of each episode, along the path
    track: Track = field(repr=False)  # of the first

    @property
    def metrics(self) -> dict[str, float]:
        return means(self.results)


@dataclass(frozen=True)
class Tracking:
    task: str
    seed: int
    trajectory: str
    seconds: float
    venue: Venue
    conditions: list[str]
    excesses: list[str]  # where the path asks too much
    policy: Laps
    baselines: dict[str, Laps]
    solvers: dict[str, Laps]  # baselines that flew only the first of the episodes

    @property
    def checks(self) -> dict[str, Laps]:
        return {"policy": self.policy, **self.baselines}

    @property
    def subset(self) -> dict[str, Laps]:
        """Every pilot on the episodes that the solvers flew, if there are any."""
        counts, pilots = [len(solver.results) for solver in self.solvers.values()], self.checks | self.solvers
        return {name: replace(laps, results=laps.results[: min(counts)]) for name, laps in pilots.items() if counts}

    @property
    def passed(self) -> bool:
        return not self.policy.metrics["crashed"]

    @property
    def verdict(self) -> str:
        metrics, episodes = self.policy.metrics, len(self.policy.results)
        if not self.passed:
            return f"Failed: {metrics['crashed']:.0%} of {episodes} episodes crashed, or strayed 35 m."
        return f"No crash in {episodes} episodes, and a mean of {100 * metrics['position_error']:.2f} cm from the path."

    def to_json(self) -> dict[str, Any]:
        return {
            "task": self.task,
            "episodes": len(self.policy.results),
            "seed": self.seed,
            "passed": self.passed,
            "verdict": self.verdict,
            "simulator": self.venue.name,
            "conditions": self.conditions,
            "trajectory": {"file": self.trajectory, "seconds": self.seconds, "excesses": self.excesses},
            "policy": plain(self.policy.metrics),
            "baselines": {name: plain(laps.metrics) for name, laps in self.baselines.items()}
            | {name: plain(laps.metrics) | {"episodes": len(laps.results)} for name, laps in self.solvers.items()},
            **({"subset": {name: plain(laps.metrics) for name, laps in self.subset.items()}} if self.solvers else {}),
        }


def follow(
    task: Pose,
    policy: Policy,
    course: Course,
    episodes: int,
    seed: int,
    venue: Venue,
    progress: Callable[[float], None],
) -> Laps:
    """In free air, on the task's randomized vehicles."""
    heights = course.script.position[:, 2]
    case = Case(height=CRUISE_HEIGHT + heights[0] - heights.min())
    trials = [Trial(case, len(heights) * float(task.vehicle.dt), course.script)] * episodes
    results: list[dict[str, float]] = []
    for index, whole in venue.fly(task, policy, trials, seed):
        track = whole.cut(slice(min(course.begins, whole.flown - 1), whole.flown))
        results.append({"crashed": float(whole.failed.any()), **_errors(track), **track.safety})
        if index == 0:
            first = track
        progress(len(results) / episodes)
    return Laps(results, first)


def _errors(track: Track) -> dict[str, float]:
    miss, angle = track.position_error, track.attitude_error
    figures = {"position_error": miss.mean(), "rms_error": np.sqrt(np.mean(miss**2)), "peak_error": miss.max()}
    return figures | {"attitude_error": angle.mean(), "peak_attitude_error": angle.max()}
