"""Scoring a task that is not flight: whole episodes, the same ones for the policy and each baseline."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array
from pydantic import Field

from alula.assess.evaluation import plain
from alula.assess.flights import STEPS, STREAM
from alula.core import noise
from alula.core.policy import Policy
from alula.core.rollout import Worlds, reset, rollout
from alula.core.settings import Settings
from alula.core.task import Outcome, Task, View, World
from alula.core.traces import stored_jit


class ScoreSettings(Settings):
    episodes: int = Field(1000, ge=2, le=100_000)
    steps: int = Field(10_000, ge=1, le=10_000_000)
    """After which an episode that has not ended is cut short."""
    success: float = Field(0.0, ge=0, le=1)
    """The least mean of the task's `success` metric that passes."""


class Score(NamedTuple):
    """`return`, `length`, `terminated`, and the task's own metrics as an episode ends."""

    metrics: dict[str, float]  # means
    intervals: dict[str, float]  # half the width of the 95% interval of each


@dataclass(frozen=True)
class Scores:
    task: str
    seed: int
    limits: ScoreSettings
    policy: Score
    baselines: dict[str, Score]

    @property
    def checks(self) -> dict[str, Score]:
        return {"policy": self.policy, **self.baselines}

    @property
    def passed(self) -> bool:
        metrics = self.policy.metrics
        return bool(np.isfinite(metrics["return"])) and metrics.get("success", 0.0) >= self.limits.success

    @property
    def verdict(self) -> str:
        metrics = self.policy.metrics
        if not np.isfinite(metrics["return"]):
            return "Failed: some rewards were not finite."
        if not self.passed:
            return f"Failed: {metrics.get('success', 0):.1%} of episodes succeeded, and {self.limits.success:.1%} must."
        returns = (f"{check.metrics['return']:.4g} ({name})" for name, check in self.checks.items())
        return f"Mean return: {', '.join(returns)}."

    def to_json(self) -> dict[str, Any]:
        return {
            "task": self.task,
            "episodes": self.limits.episodes,
            "seed": self.seed,
            "passed": self.passed,
            "verdict": self.verdict,
            "policy": plain(self.policy.metrics),
            "baselines": {name: plain(check.metrics) for name, check in self.baselines.items()},
            "intervals": {name: plain(check.intervals) for name, check in self.checks.items()},
        }


def score(task: Task, policy: Policy, limits: ScoreSettings, seed: int) -> Score:
    keys = np.random.default_rng([seed, STREAM]).integers(2**32, size=(limits.episodes, 2), dtype=np.uint32)
    worlds, going, lanes = _start(task, keys, hidden=policy.hidden_size), np.ones(len(keys), bool), np.arange(len(keys))
    figures = {"return": np.zeros(len(keys)), "length": np.zeros(len(keys))}
    for first in range(0, limits.steps, STEPS):
        worlds, records = _advance(task, policy, worlds, keys, np.uint32(first))
        rewards, ends, metrics = jax.tree.map(
            lambda steps, first=first: np.asarray(steps)[: limits.steps - first], records
        )
        live = going & (ends.cumsum(0) - ends == 0)
        figures["return"] += np.where(live, rewards, 0.0).sum(0, float)
        figures["length"] += live.sum(0)
        for name, values in metrics.items():
            figures[name] = np.where(going, values[live.sum(0) - 1, lanes], figures.get(name, 0.0))
        going &= ~ends.any(0)
        if not going.any():
            break
    intervals = {name: float(1.96 * values.std(ddof=1) / len(values) ** 0.5) for name, values in figures.items()}
    return Score({name: float(values.mean()) for name, values in figures.items()}, intervals)


@stored_jit
def _start(task: Task, keys: noise.Keys, *, hidden: int) -> Worlds:
    return reset(task, keys, hidden)


@stored_jit
def _advance(task: Task, policy: Policy, worlds: Worlds, keys: noise.Keys, first: Array) -> tuple[Worlds, Any]:
    def record(world: World, view: View, hidden: Array, outcome: Outcome) -> tuple[Any, ...]:
        return outcome.reward, outcome.ended, {"terminated": outcome.failed, **outcome.metrics}

    return rollout(task, policy, worlds, noise.normal(noise.fold(keys, first), STEPS, task.noise_size), record)
