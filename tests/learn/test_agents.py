import jax
import jax.numpy as jnp
import numpy as np
import pytest

from alula import Actions, InputError
from alula.learn.agents import columns, for_each, world_mean

slow = pytest.mark.slow


def test_a_worlds_agents_lie_side_by_side():
    actions, values = Actions(1, agents=3), np.random.default_rng(0).normal(size=(3, 2, 5))
    merged = columns(actions, values)
    assert np.allclose(merged[:, 3 * 4 + 1], values[1, :, 4])
    assert np.allclose(world_mean(actions, merged), for_each(actions, values.mean(0)), atol=1e-6)


def test_qmix_finds_the_pay_that_needs_both(tiny):
    assert tiny("TwoStep", "qmix", exploration=1.0, lookahead=1).evaluation.policy.metrics["return"] == 8


@slow
def test_agents_that_learn_apart_settle_for_less(tiny):
    assert tiny("TwoStep", "dqn", exploration=1.0, lookahead=1).evaluation.policy.metrics["return"] == 7


@pytest.mark.parametrize(
    ("algo", "selfish", "made"),
    [
        ("maddpg", True, 1 / 3),
        pytest.param("maddpg", False, 1 / 4, marks=slow),
        pytest.param("mappo", True, 1 / 3, marks=slow),
        pytest.param("mappo", False, 1 / 4, marks=slow),
        pytest.param("apg", True, 1 / 4, marks=slow),  # it climbs the agents' mean reward
    ],
)
def test_a_duopoly_reaches_its_equilibrium(tiny, algo, selfish, made):
    unbiased = {"restraint": 0} if algo == "maddpg" else {}
    run = tiny("Duopoly", algo, selfish=selfish, **unbiased)
    assert run.evaluation.policy.metrics["made"] == pytest.approx(made, abs=0.02)


@pytest.mark.parametrize(
    ("algo", "settings"),
    [("mappo", {"discrete": True}), ("apg", {}), pytest.param("apg", {"critic": True}, marks=slow)],
)
def test_each_agent_has_its_own_memory_and_the_dead_teach_nothing(tiny, algo, settings):
    assert tiny("Chorus", algo, memory=8, **settings).evaluation.policy.metrics["success"] == 1


@pytest.mark.parametrize("algo", ["mappo", "maddpg", "qmix"])
def test_a_learner_of_teams_refuses_one_agent(tiny, algo):
    with pytest.raises(InputError, match="needs several agents"):
        tiny("Aim", algo)


def test_ppo_is_pulled_to_a_priors_own_odds(tiny):
    outputs = tiny("Whim", "ppo", prior=30, entropy=0).policy(jnp.zeros(0), jnp.ones(1))[1]
    assert np.allclose([outputs[0], *jax.nn.softmax(outputs[1:])], [0.4, 0.6, 0.3, 0.1], atol=0.04)
    with pytest.raises(InputError, match="no baseline to pull toward"):
        tiny("Aim", "ppo", prior=1)
