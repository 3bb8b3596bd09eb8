"""A policy's flight check, beside the baselines' on the same episodes."""

from dataclasses import dataclass
from typing import Any

from alula.assess.check import Check


@dataclass(frozen=True)
class Evaluation:
    task: str
    seed: int
    policy: Check
    baselines: dict[str, Check]

    @property
    def passed(self) -> bool:
        return self.policy.passed

    @property
    def checks(self) -> dict[str, Check]:
        return {"policy": self.policy, **self.baselines}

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
            "limits": self.policy.limits.model_dump(include={"success", "position", "attitude"})
            | {"seconds": self.policy.seconds},
            "reach": self.policy.reach,
            "policy": self.policy.metrics,
            "baselines": {name: check.metrics for name, check in self.baselines.items()},
            "cases": {
                name: {case: result._asdict() for case, result in check.cases.items()}
                for name, check in self.checks.items()
            },
            "margins": {
                name: {
                    key: {side: margin._asdict() for side, margin in sides.items()}
                    for key, sides in check.margins.items()
                }
                for name, check in self.checks.items()
            },
        }
