"""A learner of your own: REINFORCE. Checkpoints, seeds, devices, scoring and the report come with the base class.

alula train examples/own_task.py:Lander --algo examples/own_learner.py:Reinforce --seeds 4
"""

from dataclasses import replace

import jax
import jax.numpy as jnp
from own_task import Lander

import alula
from alula.learn import team
from alula.learn.adam import ADAM
from alula.learn.critic import lambda_returns
from alula.learn.distribution import Distribution
from alula.learn.experience import Episodes, gather, rescaled
from alula.learn.learner import Learner, LearnerSettings, Learning
from alula.learn.minibatches import each_step, outputs_over


class ReinforceSettings(LearnerSettings):
    discount: float = 0.99


class Reinforce(Learner):
    defaults = ReinforceSettings(updates=300, horizon=200, learning_rate=0.01)

    @staticmethod
    def objection(task, policy):
        return "needs discrete actions" if task.actions.continuous else None

    def begin(self, policy, rng):
        episodes = Episodes.begin(self.task, policy, self.settings.worlds, rng)
        return Learning(policy, common=ADAM.begin(policy.network), own=episodes)

    def update(self, learning, key, progress):
        (policy, moments, episodes), settings = learning, self.settings

        def chances(outputs, sight):
            return Distribution.of(self.task.actions, outputs, sight.mask, jnp.zeros(0))

        def explore(outputs, sight, normals):
            return chances(outputs, sight).sample(normals), None

        episodes, steps, figures = gather(self.task, policy, episodes, key, settings.horizon, explore)
        returns = lambda_returns(steps.reward, 0 * steps.reward, steps.failed, steps.timed_out, settings.discount, 1)
        advantages = steps.live * (returns - team.mean(returns, steps.live))

        def loss(network):
            likelihood = each_step(lambda outputs, sight, action: chances(outputs, sight).log_probability(action))
            outputs = outputs_over(replace(policy, network=network), steps)
            return -(advantages * likelihood(outputs, steps.sight, steps.action)).mean()

        gradient = jax.grad(loss)(policy.network)
        network, moments = ADAM.descend(policy.network, gradient, moments, settings.rate(progress))
        policy = rescaled(replace(policy, network=network), steps.sight.observation, steps.live)
        return Learning(policy, moments, episodes), figures


if __name__ == "__main__":
    alula.configure()
    run = alula.train(Lander, algo=Reinforce, seeds=2, settings={"check.success": 0.9})
    print(run.spread.verdict, run.spread.metrics["return"])
    raise SystemExit(not run.spread.passed)
