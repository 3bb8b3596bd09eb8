"""A training that has been stopped, as one file."""

from __future__ import annotations

import csv
import io
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jax
import numpy as np

from alula.core.policy import Policy
from alula.store.arrays import read_tensors, to_bytes, unflatten

SMOOTHING = 20  # updates over which the reward is averaged to find the best policy


@dataclass
class Checkpoint:
    learning: Any
    best: Policy
    best_reward: float = -np.inf
    done: int = 0
    log: list[dict[str, float]] = field(default_factory=list)  # shared with later checkpoints, which add to it

    @property
    def curves(self) -> dict[str, list[float]]:
        """Each figure's value at each update."""
        return {name: [row[name] for row in self.log[: self.done]] for name in self.log[0]} if self.done else {}

    def after(self, learning: Any, policy: Policy, figures: dict[str, Any]) -> Checkpoint:
        """One update later. This one stays valid, so that Ctrl-C never finds half an update."""
        self.log[self.done :] = [{name: float(value) for name, value in jax.device_get(figures).items()}]
        recent = [row["reward"] for row in self.log[-SMOOTHING:]]
        reward = float(np.float32(np.mean(recent))) if len(recent) == SMOOTHING else -np.inf
        best = (policy, reward) if reward >= self.best_reward else (self.best, self.best_reward)
        return Checkpoint(learning, *best, self.done + 1, self.log)

    def to_bytes(self) -> bytes:
        curves = {name: np.array(values, np.float32) for name, values in self.curves.items()}
        return to_bytes({"state": (self.learning, self.best, self.best_reward), "curves": curves})

    def to_csv(self) -> str:
        text, rows = io.StringIO(), enumerate(zip(*self.curves.values(), strict=True), start=1)
        lines = ([update, *(f"{value:.6g}" for value in row)] for update, row in rows)
        csv.writer(text, lineterminator="\n").writerows([["update", *self.curves], *lines])
        return text.getvalue()

    def read(self, path: Path) -> Checkpoint:
        """The checkpoint in the file, which must be of the same training as this one."""
        tensors = read_tensors(path)
        names = sorted(name for name in tensors if name.startswith("curves."))
        curves = {name.removeprefix("curves."): tensors.pop(name).tolist() for name in names}
        learning, best, reward = unflatten(path, tensors, {"state": (self.learning, self.best, 0.0)})["state"]
        log = [dict(zip(curves, row, strict=True)) for row in zip(*curves.values(), strict=True)]
        return Checkpoint(learning, best, float(reward), len(log), log)
