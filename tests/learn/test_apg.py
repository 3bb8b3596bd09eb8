from typing import ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from alula.core.policy import Policy
from alula.core.task import Actions, Outcome, Task, View, World
from alula.learn import apg
from alula.learn.advised import Advised
from alula.learn.critic import lambda_returns
from alula.learn.engine import Engine
from alula.networks.mlp import MLP
from alula.store.checkpoint import one_seed


class Bank(Task):
    """Paying `a` in costs a²/2 now, and the balance earns 0.1 a step as it decays by a tenth.

    Under a discount d the best payment is 0.1 d / (1 - 0.9 d). A tenth of the worlds may be poisoned.
    """

    differentiable: ClassVar[bool] = True
    poisoned: bool = eqx.field(static=True, default=False)
    actions = property(lambda self: Actions(1))

    def policy(self, rng):
        return Policy(MLP((1, 1), rng), np.zeros(0, "f"))

    def reset(self, key):
        balance, luck = jax.random.uniform(key, (2,))
        return World(jnp.where(self.poisoned & (luck < 0.1), jnp.nan, 1.0), (12 * balance, 0.0))

    def observe(self, world, noise):
        return View({"actor": jnp.zeros(1), "critic": world.state[0][None] / 5 - 1})

    def step(self, world, context, action, noise):
        balance, steps = world.state
        rewards = {"interest": 0.1 * balance, "cost": -(action[0] ** 2) / 2 * world.episode}
        return (0.9 * balance + action[0] * world.episode, steps + 1), Outcome(rewards, steps < 0, steps >= 5, {})


def learn(task, **settings):
    """The payment that is learned, and how many worlds were dropped."""
    learner = apg.Apg(task, apg.ApgSettings(updates=600, learning_rate=0.01, **settings))
    engine = Engine(learner, [task.policy(np.random.default_rng(0))], [0])
    learning, dropped = engine.place(engine.first), 0
    for index in range(engine.updates):
        learning, figures = engine.update(learning, index)
        dropped += figures["non_finite"].item()
    return one_seed(jax.device_get(learning.policy), 0).network(jnp.zeros(1))[0], dropped


def test_a_window_finds_its_own_optimum():
    # Over two steps, only the first payment earns anything.
    assert learn(Bank(), horizon=2)[0] == pytest.approx(0.05, abs=0.005)


def test_a_critic_sees_beyond_the_window():
    assert learn(Bank(), horizon=2, critic=True, discount=0.9)[0] == pytest.approx(0.09 / 0.19, abs=0.05)


def test_a_world_that_is_not_finite_is_dropped_and_counted():
    payment, dropped = learn(Bank(poisoned=True), horizon=2)
    assert payment == pytest.approx(0.05, abs=0.005) and dropped > 500


def test_it_refuses_a_task_without_gradients():
    class Opaque(Bank):
        differentiable: ClassVar[bool] = False

    assert "differentiable" in apg.Apg.objection(Opaque(), None)


def test_returns_tell_a_failure_from_a_time_limit():
    ones, middle, never = jnp.ones((3, 1)), jnp.array([[False], [True], [False]]), jnp.zeros((3, 1), bool)
    assert lambda_returns(ones, 10 * ones, middle, never, 0.5, 1.0).ravel().tolist() == [1.5, 1, 6]
    assert lambda_returns(ones, 10 * ones, never, middle, 0.5, 1.0).ravel().tolist() == [4, 6, 6]


@pytest.mark.parametrize(("imitation", "progress", "payment"), [(3.0, 0, 0.7), (3.0, 400, 0.05), (0.0, 0, 0.05)])
def test_a_teacher_is_copied_at_first_and_then_outgrown(imitation, progress, payment):
    task = Advised(Bank(), Policy(lambda seen: seen + 0.7))
    settings = apg.ApgSettings(updates=600, horizon=2, learning_rate=0.01, teacher="spender", imitation=imitation)
    engine = Engine(apg.Apg(task, settings), [Bank().policy(np.random.default_rng(0))], [0])
    learning = engine.place(engine.first)
    for _ in range(400):
        learning, _ = engine.update(learning, progress)
    assert learning.policy.network.biases[0].item() == pytest.approx(payment, abs=0.04)
