"""What the training driver asks of a learner."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Generic, TypeVar

from jax import Array

from alula.core.policy import Policy
from alula.core.settings import Settings
from alula.core.task import Task

Learning = TypeVar("Learning")


class Learner(ABC, Generic[Learning]):
    """All that changes is in one pytree of arrays, so a training can stop after any update and go on exactly."""

    settings: ClassVar[type[Settings]]
    updates: int

    @abstractmethod
    def __init__(self, task: Task, settings: Any, seed: int) -> None:
        """Raises an `InputError` that says why, if it cannot serve the task."""

    @abstractmethod
    def begin(self) -> Learning: ...

    @abstractmethod
    def update(self, learning: Learning, index: int) -> tuple[Learning, dict[str, Array]]:
        """The update after `index` others, and its figures. `reward`, the mean per step, is always one."""

    @abstractmethod
    def policy(self, learning: Learning) -> Policy: ...
