"""Copying a teacher's actions: from its own episodes, or online from the student's, as DAgger does."""

from dataclasses import replace
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import ndtr
from pydantic import Field

from alula.core.episodes import blank_view
from alula.core.policy import Policy
from alula.core.task import Task
from alula.learn import team
from alula.learn.adam import ADAM
from alula.learn.advised import miss
from alula.learn.distribution import Distribution, pick
from alula.learn.experience import Episodes, Sight, Steps, gather, rescaled
from alula.learn.learner import Figures, Learner, Learning
from alula.learn.minibatches import MinibatchSettings, each_step, outputs_over, sweep

HANDOVER = 0.25  # share of the training over which the student takes over


class DistillSettings(MinibatchSettings):
    teacher: str | None = None
    """A run, a baseline's name, or 'privileged' to train one first. By default the task's advice or first baseline."""
    online: bool = True
    """The student takes over, and is corrected where its own actions lead. Otherwise it is behaviour cloning."""
    spread: float = Field(0.05, ge=0, le=2)
    """The standard deviation of noise on the continuous actions that are taken."""


class Distill(Learner):
    defaults: ClassVar[DistillSettings] = DistillSettings(updates=300)
    on_gpu: ClassVar[dict[str, Any]] = {"worlds": 4096}
    needs_teacher: ClassVar[bool] = True

    settings: DistillSettings

    @staticmethod
    def objection(task: Task, policy: Policy) -> str | None:
        return "needs a teacher (--set teacher=RUN)" if blank_view(task).advice is None else None

    def divides(self, policy: Policy, worlds: int) -> bool:
        return self.settings.divides(policy, worlds)

    def begin(self, policy: Policy, rng: np.random.Generator) -> Learning[Any, Episodes]:
        return Learning(
            policy, ADAM.begin(policy.network), Episodes.begin(self.task, policy, self.settings.worlds, rng)
        )

    def update(self, learning: Learning[Any, Episodes], key: Array, progress: Array) -> tuple[Learning, Figures]:
        policy, moments, episodes = learning
        actions, settings, (gather_key, order_key) = self.task.actions, self.settings, jax.random.split(key)
        count = actions.continuous

        def explore(outputs: Array, sight: Sight, normals: Array) -> tuple[Array, None]:
            assert sight.advice is not None
            own_turn = settings.online & (ndtr(normals[-1]) < progress / HANDOVER)
            action = jnp.where(own_turn, actions.best(outputs, sight.mask), sight.advice)
            return actions.clipped(action + jnp.pad(settings.spread * normals[:count], (0, len(actions.choices)))), None

        def error(outputs: Array, mask: Array | None, advice: Array) -> Array:
            means, _, choices = Distribution.of(actions, outputs, mask, jnp.zeros(count))
            distance = miss((means - advice[:count])[None]).sum()  # of each action apart
            return distance - sum(pick(choice, advice[count + which]) for which, choice in enumerate(choices))

        def loss(network: Any, part: Steps) -> Array:
            outputs = outputs_over(replace(policy, network=network), part)
            return jnp.where(part.live, each_step(error)(outputs, part.sight.mask, part.sight.advice), 0.0).mean()

        def improve(carry: tuple[Any, Any], part: Steps) -> tuple[tuple[Any, Any], Array]:
            value, gradient = jax.value_and_grad(loss)(carry[0], part)
            return ADAM.descend(carry[0], gradient, carry[1], settings.rate(progress)), value

        episodes, steps, figures = gather(self.task, policy, episodes, gather_key, settings.horizon, explore)
        policy = rescaled(policy, steps.sight.observation, steps.live)
        (network, moments), losses = sweep(improve, (policy.network, moments), steps, order_key, settings, policy)
        figures["imitation"] = team.average(losses.mean())
        return Learning(replace(policy, network=network), moments, episodes), figures
