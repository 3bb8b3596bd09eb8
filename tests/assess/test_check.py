import numpy as np
import pytest

from alula import InputError
from alula.assess.flights import Track


def test_evaluating_again_repeats_the_check_and_another_seed_does_not(racer):
    assert racer.evaluate().to_json() == racer.evaluation.to_json()
    other = racer.evaluate(episodes=50, seed=5)
    assert other.passed and other.policy.metrics != racer.evaluation.policy.metrics


def test_a_vehicle_that_the_pilot_was_not_made_for_fails_with_the_reason(racer):
    evaluation = racer.evaluate(22, settings={"airframe.latency": 0.03, "airframe.motor.lag": 0.3, "margins": False})
    assert not evaluation.passed
    assert evaluation.verdict.startswith("Failed") and "crashed" in evaluation.verdict


def test_margins_are_where_the_policy_fails(racer):
    margin = racer.evaluation.policy.margins["mass"]["highest"]
    assert margin.found and 1.15 <= margin.value < 4
    settings = {"margins": False, "task.randomization.mass": 0}
    assert not racer.evaluate(22, settings=settings | {"airframe.mass": 0.75 * margin.value * 1.6}).passed


def test_tighter_limits_are_applied_and_shown(racer):
    evaluation = racer.evaluate(11, settings={"check.position": 1e-4, "margins": False})
    assert evaluation.policy.overall.success == 0
    assert evaluation.to_json()["limits"]["position"] == 1e-4


@pytest.mark.parametrize("key", ["task.rate", "interface.width", "learner.updates"])
def test_what_training_fixed_cannot_be_set(racer, key):
    with pytest.raises(InputError, match="cannot change after training"):
        racer.evaluate(settings={key: 64})


def test_the_first_episodes_are_the_same_however_many_follow(racer):
    few = racer.evaluate(22, settings={"margins": False}).policy
    assert few.cases == racer.evaluation.policy.first(22).cases


def test_cases_can_be_chosen_and_the_rest_are_named(racer):
    result = racer.evaluate(4, settings={"cases": ["wind", "jump"], "margins": False}).to_json()
    assert list(result["cases"]["geometric"]) == ["jump", "wind"] and "throw" in result["left_out"]
    with pytest.raises(InputError, match="did you mean 'wind'"):
        racer.evaluate(settings={"cases": ["wnid"]})


def test_straying_fails_an_episode_that_ends_well(racer):
    cases = racer.evaluate(4, settings={"cases": ["jump", "wind"], "stray": 1.5, "margins": False}).policy.cases
    assert (cases["jump"].success, cases["wind"].success) == (0, 1)


@pytest.mark.parametrize(
    ("settings", "message"), [({"nmpc.weights.positon": 2}, "did you mean"), ({"check.nmpc.knots": 1}, "nmpc.knots")]
)
def test_bad_settings_of_nmpc_are_refused(racer, settings, message):
    with pytest.raises(InputError, match=message):
        racer.evaluate(settings=settings)


@pytest.mark.slow
def test_nmpc_is_compared_on_the_episodes_that_it_flew(racer):
    settings = {"cases": ["wind", "tracking"], "margins": False}
    result = racer.evaluate(20, settings=settings, nmpc=True).to_json()
    assert result["baselines"]["nmpc"]["episodes"] == 8 and result["subset"]["nmpc"]["success"] == 1
    assert result["subset"]["policy"] == racer.evaluate(8, settings=settings).policy.metrics
    lax = racer.evaluate(20, settings=settings | {"nmpc.weights.position": 0.05}).solvers["nmpc"]
    assert lax.metrics["wind_error"] > 1.5 * result["subset"]["nmpc"]["wind_error"]


def test_a_filters_interventions_are_counted_as_they_begin():
    rows = np.zeros((8, 18))
    rows[:, 15:] = np.transpose([[0, 0, 0, 1, 0, 0, 0, 0], [1, 1, 0, 1, 1, 1, 0, 1], [0, 0, 0, 0, 1, 1, 1, 1]])
    assert Track.of(rows, 0).safety == {"breached": 1, "interventions": 3, "filtered": 0.75, "handovers": 1}
    assert Track.of(rows[:3, :16], 0).safety == {"breached": 0} and Track.of(rows, 3).safety == {}
