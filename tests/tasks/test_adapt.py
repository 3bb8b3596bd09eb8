import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import alula
from alula.airframes.files import load_airframe
from alula.airframes.statics import analyse
from alula.assess.cases import NUDGE
from alula.assess.flights import Trial, fly
from alula.pilots.residual import Residual, ResidualSettings
from alula.runs.resolving import resolve
from alula.tasks.control.family import Family

SMALL = {"family.size": 24}


@given(st.integers(0, 2**32), st.sampled_from(["x500", "hexa"]))
def test_every_vehicle_is_within_the_familys_spans_and_can_fly(seed, layout):
    layout = load_airframe(layout)
    vehicle = Family().draw(layout, np.random.default_rng(seed))
    assert 0.03 <= vehicle.mass <= 2.5 and 1.4 < analyse(vehicle).headroom <= 5.01
    assert [rotor.spin for rotor in vehicle.rotor] == [rotor.spin for rotor in layout.rotor]


def test_the_check_flies_no_vehicle_of_the_training():
    task = resolve("adapt", settings=SMALL).build_task()
    checked, taught = (set(each.family.vehicle.inertia.mass) for each in (task, task.for_training()))
    assert len(checked) == len(taught) == 24 and not checked & taught


def test_the_pilot_is_the_same_whatever_the_vehicle_weighs():
    light, heavy = (resolve("adapt", settings={"airframe.mass": mass}).build_interface() for mass in (1.5, 2.5))
    assert all(map(np.array_equal, jax.tree.leaves(light), jax.tree.leaves(heavy)))


def test_another_airframe_takes_the_familys_place():
    recipe = resolve("adapt", settings=SMALL)
    task = recipe.build_flight(recipe.build_interface(), recipe.airframe.model_copy(update={"mass": 1.5}))
    assert task.one_airframe and task.vehicle.inertia.mass == 1.5


@pytest.mark.parametrize(
    ("airframe", "settings", "cause"),
    [
        ("beetle", {}, "point up"),
        ("x500", {"family.mass": [2, 1]}, "least first"),
        ("x500", {"family.thrust": [1, 2]}, "family.thrust"),
        ("x500", SMALL | {"safety.speed": 3}, "whole family"),
    ],
)
def test_what_is_no_family_is_refused(airframe, settings, cause):
    with pytest.raises(alula.InputError, match=cause):
        resolve("adapt", airframe, settings=settings).build_task()


def test_the_baseline_is_sized_for_each_vehicle():
    recipe = resolve("adapt", settings=SMALL)
    task = recipe.build_flight(Residual.of(recipe.airframe, 0.01, ResidualSettings()))
    tracks = fly(task, task.policy(np.random.default_rng(0)), [Trial(NUDGE, 8.0)] * 128, 0)
    assert max(track.position_error[-1] for _, track in tracks) < 0.02


@pytest.mark.slow
def test_one_policy_flies_the_family(tmp_path):
    assert alula.train("adapt", seed=21, out=tmp_path).passed
