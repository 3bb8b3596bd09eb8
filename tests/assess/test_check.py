import pytest

from alula import InputError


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
