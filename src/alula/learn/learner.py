"""What a learner is: settings, a start, and one pure update."""

from abc import abstractmethod
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from pydantic import Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from alula.core.policy import Policy
from alula.core.settings import Settings
from alula.core.task import Task

MOST_STEPS = 16_000_000  # in a window, all of which is kept: several GB

Common = TypeVar("Common")
Own = TypeVar("Own")
Figures = dict[str, Array]


class Curriculum(Settings):
    """`true` stands for its defaults, and `false` for none."""

    on: bool = True
    target: float = Field(0.5, gt=0, lt=1)
    """The share of episodes that must succeed for the starts to move outward."""
    pace: float = Field(0.05, gt=0, le=1)
    """How far they move in an update, as a share of the whole way, times the success beyond the target."""

    def __bool__(self) -> bool:
        return self.on

    @model_validator(mode="before")
    @classmethod
    def _from_flag(cls, given: Any) -> Any:
        return {"on": given} if isinstance(given, bool) else given

    @model_serializer(mode="wrap")
    def _or_flag(self, table: SerializerFunctionWrapHandler) -> Any:
        return self.on and table(self)


class LearnerSettings(Settings):
    """Inside an update the floats are traced, so changing one compiles nothing."""

    updates: int = Field(100, ge=0, le=1_000_000)
    """One for each window."""
    worlds: int = Field(64, ge=2, le=1_048_576)
    """Episodes that run side by side."""
    horizon: int = Field(32, ge=2, le=5000)
    """Steps in a window."""
    learning_rate: float = Field(3e-3, gt=0, le=1)
    """At the start; it falls along a cosine."""
    start: str | None = None
    """An earlier run, from whose policy to begin."""
    privileged: bool = False
    """The policy reads the task's 'teacher' observations. It can teach, but not be exported."""
    curriculum: Curriculum | None = None
    """Episodes start next to the task's goals, and further out as they succeed."""

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.worlds * self.horizon > MOST_STEPS:
            raise ValueError(f"the window is too large: worlds × horizon may be at most {MOST_STEPS:,}")
        return self

    @property
    def steps_per_world(self) -> int:
        """That an update works on."""
        return self.horizon

    def rate(self, progress: Array) -> Array:
        return self.learning_rate * (0.51 + 0.49 * jnp.cos(np.pi * progress))

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        super().__pydantic_init_subclass__(**options)
        _register(cls)


def _register(kind: type[LearnerSettings]) -> None:
    traced = [name for name, field in kind.model_fields.items() if field.annotation is float or name == "updates"]
    jax.tree_util.register_pytree_node(
        kind,
        lambda settings: (
            [getattr(settings, name) for name in traced],
            tuple(p for p in settings if p[0] not in traced),
        ),
        lambda fixed, values: kind.model_construct(**dict(fixed), **dict(zip(traced, values, strict=True))),
    )


_register(LearnerSettings)


class Learning(NamedTuple, Generic[Common, Own]):
    """All that changes, as arrays, so that a training can stop after any update and go on exactly."""

    policy: Policy
    common: Common  # the same on every device: critics and optimizers
    own: Own  # shared out between devices along the last axis, which is that of the worlds


class Learner(eqx.Module):
    """Written for one seed on one device. Where devices must agree, it calls on `alula.learn.team`."""

    defaults: ClassVar[LearnerSettings] = LearnerSettings()
    on_gpu: ClassVar[dict[str, Any]] = {}  # the defaults that differ there
    needs_teacher: ClassVar[bool] = False  # so it gets the task's baseline, if its `teacher` setting names none
    needs_actions: ClassVar[bool] = True  # it cannot learn a policy's tuning alone

    task: Task
    settings: Any

    @staticmethod
    def objection(task: Task, policy: Policy) -> str | None:
        """Why it cannot train this policy on this task, as in "needs continuous actions"."""
        return None

    @staticmethod
    def shaped(policy: Policy, settings: Any) -> Policy:
        """What it makes of an untrained policy, if it learns something of another shape."""
        return policy

    @abstractmethod
    def begin(self, policy: Policy, rng: np.random.Generator) -> Learning:
        """On the host, for the whole batch."""

    @abstractmethod
    def update(self, learning: Learning, key: Array, progress: Array) -> tuple[Learning, Figures]:
        """Traced. `progress` runs from 0 to 1. One figure is always `reward`, the mean per step."""

    def divides(self, policy: Policy, worlds: int) -> bool:
        """Whether a device can take this many of the worlds."""
        return True
