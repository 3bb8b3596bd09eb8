"""QMIX (Rashid et al., 2018): the team's value is a mix of its agents' that rises with each of them.

So each agent's best option is also the team's. One network makes each agent's share of the mixer's weights from that
agent's view of the world, so its size does not depend on their number.
"""

from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from alula.core.policy import Policy
from alula.core.task import Task
from alula.learn.agents import world_mean
from alula.learn.dqn import Dqn, DqnSettings
from alula.learn.offpolicy import TEAMS
from alula.learn.replay import Transition
from alula.networks.mlp import MLP

MIXED = 8  # units in the mixer's hidden layer


class Qmix(Dqn):
    defaults: ClassVar[DqnSettings] = DqnSettings(**TEAMS, exploration=0.1)
    on_gpu: ClassVar[dict[str, int]] = {"worlds": 512, "batch": 1024, "replay": 500_000}

    @staticmethod
    def objection(task: Task, policy: Policy) -> str | None:
        if task.actions.sides:
            return "needs agents that are all on one side"
        return Dqn.objection(task, policy) if task.actions.agents else "needs several agents"

    def valuer(self, inputs: int, rng: np.random.Generator) -> MLP:
        width = self.settings.critic_width
        return MLP((inputs, width, width, 3 * MIXED + 1), rng, gain=0.1, relu=True)

    def worth(self, valuer: MLP | None, at: Transition, advantages: Array, options: Array) -> Array:
        """The team's, in each agent's column. Fitting it to each one's reward fits it to their mean."""
        assert valuer is not None
        own = super().worth(None, at, advantages - self.settings.dueling * advantages.mean(0), options)
        inner, rest = jnp.split(jax.vmap(valuer, -1, -1)(at.privileged), [MIXED])
        pooled = world_mean(self.task.actions, jnp.concatenate([jnp.abs(1 + inner) * own, rest]))
        weighed, bias, outer, value = jnp.split(pooled, [MIXED, 2 * MIXED, 3 * MIXED])
        return value[0] + (jnp.abs(1 + outer) * jax.nn.elu(weighed + bias)).mean(0)
