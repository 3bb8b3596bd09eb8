import shutil
from dataclasses import replace

import jax
import numpy as np
import pytest

import alula
from alula import InputError
from alula.assess.gains import summary
from alula.core.spatial import UP, ZERO, Quat, Vec
from alula.core.task import World
from alula.physics.body import Body
from alula.report.tables import sheet_of
from alula.tasks.perception.land import DECK, Land


@pytest.fixture(scope="module")
def run():
    return alula.load("builtin:land")


@pytest.fixture(scope="module")
def scored(run, tmp_path_factory):
    page = tmp_path_factory.mktemp("land") / "report.html"
    return run.evaluate(16, 5, report=page), page


def test_the_policy_and_the_funnel_land(scored):
    scores, _ = scored
    assert min(check.metrics["success"] for check in scores.checks.values()) > 0.85
    shots = scores.policy.films[0].shots
    assert np.abs(shots.position[-1] - shots.target[-1] - [0, 0, 0.1]).max() < 0.2
    assert 2.2 < np.linalg.norm(shots.velocity[-1]) < 4


def test_a_blind_vehicle_hovers_and_fails(run):
    scores = run.evaluate(16, 5, {"dropout": 1.0})
    assert not scores.passed and scores.to_json()["policy"]["miss"] is None
    assert np.abs(np.ptp(scores.policy.films[0].shots.position, axis=0)).max() < 1.5


def test_the_markers_give_the_platforms_place_while_they_are_in_view(run):
    task = run.recipe.build_task().for_training()

    @jax.jit
    def found(offset):
        episode, state = task.reset(np.uint32([1, 2]))
        body = Body(offset.raised(DECK.z), ZERO, Quat.about(Vec(0.6, 0.0, 0.8), 0.3), ZERO)
        state = state._replace(motion=state.motion._replace(model=state.motion.model._replace(body=body)))
        detection = task.brief(World(episode, state), None, np.zeros(9))
        return detection.side, [*detection.offset(task.interface.camera, body.attitude)]

    for offset, side in [(Vec(1.0, -0.5, 4.0), 0.6), (UP * 0.25, 0.12)]:
        np.testing.assert_allclose(np.hstack(found(offset)), [side, *-offset], atol=1e-3)
    assert found(Vec(6.0, 0.0, 3.0))[0] == found(UP * 15.0)[0] == 0


def test_the_page_replays_the_scene_and_the_camera(scored, browse):
    drawn = browse(scored[1])
    assert drawn.count('class="js-plotly-plot"') == 2 and "detected marker: white is 1<" in drawn


def test_bounds_and_a_slow_rivals_episodes_are_shown(scored):
    scores = scored[0]
    scores = replace(scores, baselines={"slow": scores.policy._replace(episodes=4)}, bounds={"least time": 1.5})
    (section,), shown = sheet_of(scores).sections, scores.to_json()
    assert "slow had only the first 4" in section.note and section.tables[1][1] == ["least time", "1.5"]
    assert shown["bounds"] == {"least time": 1.5} and shown["baselines"]["slow"]["episodes"] == 4
    assert summary("success", np.ones(100)) == pytest.approx((1, 0.0185), abs=1e-4)


def test_runs_are_compared_on_the_same_episodes(run, scored, tmp_path):
    pilots = alula.compare([run, shutil.copytree(run.folder, tmp_path / "copy")], episodes=16, seed=5).checks
    assert list(pilots) == ["land", "copy", "funnel"] and pilots["copy"].metrics == scored[0].policy.metrics
    with pytest.raises(InputError, match="its task is not land"):
        alula.compare([run, "builtin:pose"])


@pytest.mark.parametrize("change", [{"camera.pitch": 0.0}, {"rate": 20}, {"speed": 1.0}])
def test_what_the_pilot_cannot_follow_is_refused(run, change, monkeypatch):
    monkeypatch.setattr(Land, "fixed", ("speed",))
    with pytest.raises(InputError, match="cannot change after training"):
        run.evaluate(settings=change)


@pytest.mark.slow
def test_it_is_a_gymnasium_environment():
    pytest.importorskip("gymnasium")
    from alula.adapters.gymnasium import TaskEnv

    env = TaskEnv("rgb_array", task="land")
    env.reset(seed=0)
    first = env.render()
    assert any(env.step(np.float32([0, 0, -1]))[2] for _ in range(90))
    assert first.shape == (360, 480, 3) and (env.render() != first).mean() > 0.05


@pytest.mark.slow
def test_the_bundled_policy_meets_its_figure(run):
    assert run.evaluate(1000, 31).policy.metrics["success"] >= 0.95
