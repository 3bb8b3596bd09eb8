"""Multi-agent DDPG (Lowe et al., 2017): each agent's critic also knows what the others see and do.

It reads them through a mean of codes, as in Liu et al. (2019), so its cost grows only as their number does.
"""

from typing import ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from alula.core.policy import Policy
from alula.core.task import Actions, Task
from alula.learn.agents import world_mean
from alula.learn.offpolicy import TEAMS
from alula.learn.qcritics import QCritic
from alula.learn.replay import Transition
from alula.learn.td3 import Td3, Td3Settings
from alula.networks.mlp import MLP

CODE = 16  # numbers that stand for one agent


class JointCritic(QCritic):
    encoder: MLP
    actions: Actions = eqx.field(static=True)

    def __call__(self, at: Transition, actions: Array) -> Array:
        """Each agent's value of its own action, while the others take those in `at`."""
        codes = jax.vmap(self.encoder, -1, -1)(jnp.concatenate([at.privileged, at.action]))
        others = world_mean(self.actions, codes) - codes / self.actions.crowd
        return super().__call__(at, jnp.concatenate([actions, others]))


class Maddpg(Td3):
    defaults: ClassVar[Td3Settings] = Td3Settings(**TEAMS, ddpg=True, spread=0.7, policy_rate=0.1, restraint=0.4)
    on_gpu: ClassVar[dict[str, int]] = {"worlds": 512, "batch": 1024, "replay": 500_000}

    @staticmethod
    def objection(task: Task, policy: Policy) -> str | None:
        return Td3.objection(task, policy) if task.actions.agents else "needs several agents"

    def critic(self, inputs: int, rng: np.random.Generator) -> QCritic:
        encoder = MLP((inputs, self.settings.critic_width, CODE), rng, gain=1.0, relu=True)
        return JointCritic(self.settings.critic(inputs + CODE, rng), encoder, self.task.actions)
