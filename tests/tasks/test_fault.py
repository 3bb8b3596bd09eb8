import numpy as np
import pytest
from numpy.testing import assert_allclose

import alula
from alula.airframes.statics import analyse
from alula.core.spatial import Vec
from alula.pilots.handling import Handling
from alula.pilots.tolerant.diagnosis import Diagnosis
from alula.pilots.tolerant.remains import remains_of
from alula.runs.resolving import resolve


@pytest.mark.parametrize(("name", "axes"), [("racer", [2, 3, 4]), ("hexa", [2, 3, 4]), ("beetle", range(6))])
def test_the_other_rotors_make_what_is_asked(name, axes):
    airframe = alula.load_airframe(name)
    for dead, remains in enumerate(remains_of(airframe)):
        made = analyse(airframe).effect @ remains.mix
        assert_allclose(made[np.ix_(axes, axes)], np.eye(len(axes)), atol=1e-6)
        assert_allclose(remains.mix[dead], 0)
        assert np.hypot(remains.lean.x, remains.lean.y) == pytest.approx(0 if name == "hexa" else 1)


def test_a_frame_with_no_thrust_to_spare_is_refused(tmp_path):
    with pytest.raises(alula.InputError, match=r"without rotor\[1\]: the others lift 0\.7\d times"):
        alula.train("fault", "crazyflie", out=tmp_path / "run")
    assert not any(tmp_path.iterdir())


def test_the_rotor_dies_unless_the_settings_say_otherwise():
    def left(**settings):
        return resolve("fault", settings=settings).task.settings.conditions.weak_rotor.left

    assert (left(), left(downwash=True), left(**{"weak_rotor.number": 2}), left(left=0.3)) == (0, 0, 0, 0.3)
    with pytest.raises(alula.InputError, match="needs weak_rotor"):
        left(weak_rotor=False)


def test_damping_is_assumed_only_where_a_spin_needs_it_and_the_file_has_none():
    def damping(name, settings=None):
        aero = resolve("fault", name, settings=settings).build_task().vehicle.aero
        return aero.rate_damping and aero.rate_damping.z

    assert damping("racer") == pytest.approx(0.75 * 9.81 * 0.022 / 20)
    assert damping("racer", {"aero.rate_damping": [0, 0, 0.005]}) == pytest.approx(0.005)
    assert damping("hexa") is None


def test_a_death_is_diagnosed_in_two_steps_and_withdrawn_if_the_thrust_returns():
    airframe, rng = alula.load_airframe("hexa"), np.random.default_rng(0)
    statics = analyse(airframe)
    handling, effects = (
        Handling.of(airframe, statics, 0.01),
        [Vec(*row) for row in (statics.effect[3:] * statics.trim).T],
    )
    diagnosis, verdicts = Diagnosis.clear(6).update(Vec(0.0, 0.0, 0.0), effects, False, handling), []
    for lost in [0] * 5 + [1] * 5 + [0] * 5:
        diagnosis = diagnosis.update(Vec(*rng.normal(0, 1.4, 3)) - effects[4] * lost, effects, True, handling)
        verdicts.append(np.flatnonzero(np.array(diagnosis.dead)).tolist())
    assert verdicts[:5] == [[]] * 5 and verdicts[6:10] == [[4]] * 4 and verdicts[-1] == []


@pytest.mark.slow
@pytest.mark.parametrize("airframe", ["hexa", "beetle", "racer"])
def test_it_strays_less_than_the_geometric_controller_and_so_does_its_c(airframe, compiled, tmp_path):
    run = alula.train("fault", airframe, seed=21, out=tmp_path)
    policy, geometric = (run.evaluation.checks[name].cases["hover"] for name in ("policy", "geometric"))
    assert run.passed and policy.peak_error < geometric.peak_error / 2
    pytest.importorskip("mujoco")
    assert run.evaluate(64, sim="mujoco").policy.overall.success > 0.9
