import numpy as np
import pytest

from alula import InputError
from alula.learn.curriculum import NEAREST
from alula.runs.resolving import changed, resolve

slow = pytest.mark.slow


def success(run):
    return run.evaluation.policy.metrics["success"]


def test_starts_move_out_as_far_as_the_policy_can_go(tiny):
    run = tiny("Tightrope", "ppo", broken=True, curriculum=True, updates=600)
    whole, broken = (run.curves[f"curriculum/frontier{goal}"] for goal in (1, 2))
    assert success(run) == 1
    assert whole[0] < 0.05
    assert whole[-1] == 1
    # Half of the starts then lie before the break.
    assert np.mean(broken[-300:]) == pytest.approx(0.5 / np.mean([NEAREST, 1]), abs=0.04)


@slow
@pytest.mark.parametrize("algo", ["dqn", "distill"])
def test_it_serves_other_learners_and_several_seeds(tiny, algo):
    for run in tiny("Tightrope", algo, seeds=2, discrete=True, curriculum=True, updates=200).runs:
        assert success(run) == 1
        assert run.curves["curriculum/frontier1"][-1] > 0.5  # their exploring costs episodes


def test_a_task_without_goals_is_refused(tiny):
    with pytest.raises(InputError, match="Recall has no `goals`"):
        tiny("Recall", "ppo", curriculum=True)


def test_a_recipe_keeps_whether_it_is_on():
    def kept(recipe):
        return recipe.to_table()["learner"].get("curriculum")

    plain = resolve("pose")
    off = changed(changed(plain, {"curriculum.pace": 0.1}), {"curriculum": False})
    assert (kept(plain), kept(off)) == (None, False)
    assert not changed(off, {"seed": 1}).learner.settings.curriculum
    assert kept(changed(off, {"curriculum": True})) == {"on": True, "target": 0.5, "pace": 0.05}
