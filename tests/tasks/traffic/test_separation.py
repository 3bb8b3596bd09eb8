import json
from dataclasses import replace

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import alula
from alula.assess.scores import episode_keys, play
from alula.core.spatial import Vec
from alula.physics.traffic import Aircraft, Clearance, Limits, Zone, fly, inside, intrudes
from alula.runs.resolving import resolve

HEAD_ON = """00:00:00.00>CRE <b>ONE B744 0 -1 90 FL330 M0.8
00:00:00.00>CRE TWO B744 0 1 270 FL330 M0.8
00:00:00.00>CRE ABOVE B744 0 1 270 FL340 M0.8
00:00:00.00>WIND 0,0,,45,25
"""
numbers = st.floats(-3, 3, width=32)


@given(st.tuples(*[numbers] * 6))
def test_an_intrusion_is_found_wherever_in_a_step_it_falls(values):
    offset, drift = Vec(*values[:3]), Vec(*values[3:]) * 3
    path = offset + drift * np.linspace(0, 1, 20_001)
    surely, maybe = (bool(inside(path, Zone(size, size)).any()) for size in (0.999, 1.001))
    assert surely <= bool(intrudes(offset, drift, Zone(1.0, 1.0))) <= maybe


def test_a_turn_has_the_radius_of_its_bank():
    limits, aircraft = Limits(np.radians(25.0), 0.5, 7.62), Aircraft(Vec(0.0, 0.0, 0.0), 0.0, 230.0, 0.0)
    for _ in range(50):
        aircraft = fly(aircraft, Clearance(np.pi / 2, 230.0, 300.0), limits, 2.5)
    assert aircraft.position.x == pytest.approx(230**2 / (9.81 * np.tan(np.radians(25))), rel=1e-3)
    assert (aircraft.heading, aircraft.position.z, aircraft.climb) == pytest.approx((np.pi / 2, 300, 0), abs=1e-4)


@pytest.fixture(scope="module")
def head_on(tmp_path_factory):
    (path := tmp_path_factory.mktemp("traffic") / "head-on.scn").write_text(HEAD_ON)
    return path


def test_every_method_parts_two_that_meet_head_on(command, head_on, tmp_path):
    arguments = "--scenario", head_on, "--episodes", 4, "--report", "page.html", "--json"
    status, out, _ = command("eval", "builtin:separation", *arguments)
    result = json.loads(out)
    alone = result["baselines"].pop("no action")
    assert status == 0 and (alone["losses"], alone["success"], alone["delay"]) == (1, 0, 0)
    for figures in (result["policy"], *result["baselines"].values()):
        assert (figures["success"], figures["resolved"], figures["arrived"]) == (1, 1, 1) and 0 < figures["delay"] < 30
    assert result["warnings"] == ["Not modelled: WIND (1)."]
    page = (tmp_path / "page.html").read_text()
    assert '"frames":' in page and r"\u0026lt;B\u0026gt;ONE" in page


def test_the_baselines_lose_nothing_when_the_policy_may_change_level(head_on):
    run = alula.load("builtin:separation")
    flat, free = (run.evaluate(4, settings={"levels": levels}, scenario=head_on) for levels in (False, True))
    assert free.baselines["MVP"].metrics == flat.baselines["MVP"].metrics and free.policy.metrics != flat.policy.metrics


def test_the_shield_saves_a_policy_that_does_nothing(head_on):
    task = resolve("separation", scenario=head_on, settings={"shield": True}).build_task()
    assert play(task, task.baselines()["no action"], episode_keys(0, 4), 500)[0]["success"].all()


def test_an_aircraft_that_does_not_cooperate_flies_on_and_is_avoided(head_on):
    task, policy = resolve("separation", scenario=head_on).build_task(), alula.load("builtin:separation").policy
    figures = [
        play(replace(task, given=task.given._replace(cooperative=np.float32(who))), policy, episode_keys(0, 4), 500)[0]
        for who in ([1, 0, 0], [0, 0, 0])
    ]
    assert figures[0]["success"].all() and (figures[0]["delay"] > 0.5).all()
    assert figures[1]["delay"] == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize(
    "other",
    [
        "CRE B B744 3 3 180 FL330 M0.8; ADDWPT B -1 3; ADDWPT B -1 5",  # crosses on its first leg, 180 NM on
        "CRE B B744 0 0.4 90 FL330 M0.78",  # is 5 NM ahead after 100 minutes, and passed after two hours
    ],
)
def test_an_aircraft_with_no_route_stays_until_its_conflict(tmp_path, other):
    (path := tmp_path / "late.scn").write_text(HEAD_ON.splitlines()[0].replace("-1", "0") + f"\n00:00:00>{other}\n")
    path.write_text(path.read_text() + "00:00:00>CRE FAR B744 -3 0 270 FL100 250")
    task = resolve("separation", scenario=path).build_task()
    assert (play(task, task.baselines()["no action"], episode_keys(0, 4), 1000)[0]["losses"] == 1).all()


def test_more_traffic_is_scored_on_fewer_episodes_unless_they_are_given():
    run, many = alula.load("builtin:separation"), {"aircraft": 600}
    asked = [(None, {"aircraft": 8}), (None, many), (200, many), (None, many | {"episodes": 200})]
    assert [run.retried(count, None, settings)[0].check.episodes for count, settings in asked] == [200, 10, 200, 200]


@pytest.mark.parametrize("count", [7, 200])
def test_generated_traffic_starts_well_apart(count):
    task = resolve("separation", settings={"aircraft": count, "scale": "air-taxi"}).build_task()
    place = jax.jit(jax.vmap(task.reset))(episode_keys(0, 12)).state.aircraft.position
    points = np.asarray(place.x + 1j * place.y)
    assert (abs(points[:, None] - points[..., None]) + 1e9 * np.eye(count)).min() > 1.99 * 600


def test_bluesky_agrees_on_a_head_on_pair(command, head_on):
    pytest.importorskip("bluesky")
    status, out, _ = command("eval", "builtin:separation", "--sim", "bluesky", "--scenario", head_on, "--json")
    result = json.loads(out)
    losses = {name: figures["losses"] for name, figures in result["baselines"].items()}
    assert status == 0 and result["policy"]["success"] == 1
    assert losses == {"BlueSky's MVP": 0, "MVP": 0, "no action": 1}


def test_bluesky_refuses_traffic_that_is_wider_than_its_map(command):
    pytest.importorskip("bluesky")
    settings = "--set", "layout=merging", "--set", "aircraft=60", "--set", "radius=50000", "--episodes", 2
    status, _, errors = command("eval", "builtin:separation", "--sim", "bluesky", *settings)
    assert status == 2 and "4,000 km" in errors


def test_another_tasks_simulator_is_refused(command):
    status, _, errors = command("eval", "builtin:separation", "--sim", "mujoco")
    assert status == 2 and "bluesky" in errors


@pytest.mark.slow
def test_a_short_training_halves_the_losses_of_the_guard_alone(tmp_path):
    run = alula.train("separation", settings={"updates": 600, "check.episodes": 60}, out=tmp_path)
    task = run.recipe.build_task()
    untrained = play(task, run.recipe.build_policy(task), episode_keys(0, 60), 2000)[0]
    assert run.evaluation.policy.metrics["resolved"] > 0.995
    assert run.evaluation.policy.metrics["losses"] < untrained["losses"].mean() / 2
