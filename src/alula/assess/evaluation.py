"""A policy's flight check, beside the baselines' on the same episodes."""

from dataclasses import dataclass, field
from math import isfinite
from typing import Any

from alula.assess.check import Check


@dataclass(frozen=True)
class Evaluation:
    task: str
    seed: int
    policy: Check
    baselines: dict[str, Check]
    solvers: dict[str, Check] = field(default_factory=dict)  # baselines that flew only the first of the episodes

    @property
    def passed(self) -> bool:
        return self.policy.passed

    @property
    def checks(self) -> dict[str, Check]:
        return {"policy": self.policy, **self.baselines}

    @property
    def subset(self) -> dict[str, Check]:
        """Every pilot on the episodes that the solvers flew, if there are any."""
        counts = [solver.limits.episodes for solver in self.solvers.values()]
        return {name: check.first(min(counts)) for name, check in (self.checks | self.solvers).items() if counts}

    @property
    def verdict(self) -> str:
        limits, cases = self.policy.limits, self.policy.cases
        share = f"{self.policy.overall.success:.1%} of {limits.episodes} episodes succeeded"
        if self.passed:
            return f"Passed: {share}."
        worst = sorted((name for name in cases if cases[name].success < 1), key=lambda name: cases[name].success)
        reasons = (
            f"{name} ({1 - cases[name].success:.0%} failed, {cases[name].crashed:.0%} crashed)" for name in worst[:3]
        )
        return f"Failed: {share}, and {limits.success:.1%} must. Worst: {', '.join(reasons)}."

    def to_json(self) -> dict[str, Any]:
        return {
            "task": self.task,
            "episodes": self.policy.limits.episodes,
            "seed": self.seed,
            "passed": self.passed,
            "verdict": self.verdict,
            **self.policy.terms(),
            "policy": self.policy.metrics,
            "baselines": {name: check.metrics for name, check in self.baselines.items()}
            | {name: check.metrics | {"episodes": check.limits.episodes} for name, check in self.solvers.items()},
            **({"subset": {name: check.metrics for name, check in self.subset.items()}} if self.solvers else {}),
            **details(self.checks | self.solvers),
        }


def details(checks: dict[str, Check]) -> dict[str, Any]:
    """For each pilot, the figures of each case and the margin of each parameter."""
    return {
        "cases": {
            name: {case: result._asdict() | check.safety_by_case[case] for case, result in check.cases.items()}
            for name, check in checks.items()
        },
        "margins": {
            name: {
                key: {side: margin._asdict() for side, margin in sides.items()} for key, sides in check.margins.items()
            }
            for name, check in checks.items()
        },
    }


def plain(figures: dict[str, float]) -> dict[str, float | None]:
    """JSON has no NaN."""
    return {name: float(value) if isfinite(value) else None for name, value in figures.items()}
