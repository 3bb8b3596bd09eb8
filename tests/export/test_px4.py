import tarfile

import jax
import numpy as np
import pytest

from alula import Airframe, InputError
from benchmarks.mc_raptor import Module, load_policy, read_archive

# The module's outputs are front-right, back-right, back-left and front-left. The x500's file is in PX4's order.
X500_ROTORS = [0, 3, 1, 2]


@pytest.fixture(scope="module")
def run(untrained):
    return untrained("x500", "px4-raptor", scatter=0.1)


@pytest.fixture(scope="module")
def files(run, tmp_path_factory):
    return run.export("px4-raptor", tmp_path_factory.mktemp("px4"))


def flown_both_ways(run, archive, scattered):
    """The airframe's throttles from the pilot, and the module's outputs from the archive, each with its own memory."""
    pytest.importorskip("foundation_policy")
    (rows, structure), module = scattered, Module(load_policy(archive))
    step, memory, ours = jax.jit(run.pilot.step), run.pilot.reset(), []
    for row in rows:
        memory, command, _ = step(memory, *structure.unflatten(row))
        ours.append(command.throttle)
    return np.array(ours), np.array([module.step(row[:14], row[14:])[1] for row in rows])


def test_the_layout_is_that_of_the_published_file(files, shared):
    def layout(path):
        with tarfile.open(path) as archive:
            return [
                (member.name, member.type, archive.extractfile(member).read() if "meta" in member.name else member.size)
                for member in archive
            ]

    ours, published = layout(files[0]), layout(shared / "data" / "firmware" / "raptor_policy.tar")
    assert ours[1:] == published[1:] and ours[0][:2] == published[0][:2]


def test_it_has_the_modules_shapes_and_a_name_that_fits(untrained, tmp_path):
    run = untrained("x500", "px4-raptor", **{"airframe.name": "a\ntype: mlp" + "x" * 80})
    attributes, tensors = read_archive(run.export("px4-raptor", tmp_path)[0])
    assert attributes["actor"]["type"] == "sequential" and len(attributes["actor"]["checkpoint_name"]) < 100
    assert sum(tensor.size for name, tensor in tensors.items() if name.startswith("actor")) == 2084
    assert (tensors["example/input"].shape, tensors["example/output"].shape) == ((500, 2, 22), (500, 2, 4))


def test_the_module_computes_what_was_trained(run, files, scattered):
    ours, theirs = flown_both_ways(run, files[0], scattered)
    assert np.ptp(ours, axis=1).mean() > 0.1
    np.testing.assert_allclose(ours[:, X500_ROTORS], theirs, atol=1e-5)


def test_each_action_turns_the_way_that_it_should(run):
    rotors = run.recipe.airframe.rotors
    levers = np.array([[1, rotor.position[1], -rotor.position[0], rotor.reaction] for rotor in rotors])
    for action, lever in zip(np.eye(4, dtype="f") / 2, levers.T, strict=True):
        change = np.subtract(run.interface.act(None, action)[1].throttle, run.interface.coast(None)[1].throttle)
        np.testing.assert_array_equal(np.sign(change), np.sign(lever))


def test_the_thrust_model_and_output_limits_apply_once(untrained, scattered, tmp_path):
    settings = {"throttle.ends": [1000, 2000], "interface.thrust_model": 0.3, "interface.pwm": [1100, 1900]}
    run = untrained("x500", "px4-raptor", scatter=0.1, **settings)
    archive, parameters = run.export("px4-raptor", tmp_path)
    ours, motors = flown_both_ways(run, archive, scattered)
    share = (1000 + 1000 * ours[:, X500_ROTORS] - 1100) / 800
    np.testing.assert_allclose(0.3 * share**2 + 0.7 * share, motors, atol=1e-5)
    assert "THR_MDL_FAC = 0.3" in parameters.read_text() and "= 1100, 1900" in parameters.read_text()


def test_the_parameters_give_the_wiring_and_spins(untrained, files, table, tmp_path):
    assert "motor 2 must be back-left, spinning ccw" in files[1].read_text()
    x500 = table("x500") | {"throttle": {"signal": "px4", "thrust_model": 0.6}}
    x500["rotor"] = [rotor | {"spin": {"cw": "ccw", "ccw": "cw"}[rotor["spin"]]} for rotor in x500["rotor"][::-1]]
    run = untrained(Airframe(**x500), "px4-raptor")
    text = run.export("px4-raptor", tmp_path)[1].read_text()
    assert "motor 2 must be back-left, spinning cw" in text and "THR_MDL_FAC = 0.6" in text
    assert run.interface.conversion is None


@pytest.mark.parametrize(
    ("airframe", "settings", "message"),
    [("hexa", {}, "6 rotors"), ("beetle", {}, "tilt"), ("x500", {"rate": 200}, "100 Hz")],
)
def test_what_the_module_cannot_fly_is_not_trained(untrained, airframe, settings, message):
    with pytest.raises(InputError, match=message):
        untrained(airframe, "px4-raptor", **settings)


@pytest.mark.slow
def test_it_halves_raptors_errors():
    pytest.importorskip("l2f")
    stock = pytest.importorskip("foundation_policy").Raptor()
    from benchmarks.px4_flight import at_gyro_rate, exported, in_l2f, score

    policy = exported("0")
    for flights in (in_l2f, at_gyro_rate):
        (recovered, *errors), (_, *theirs) = score(flights, policy), score(flights, stock)
        assert recovered == 100 and np.all(np.divide(errors, theirs) < 0.5)
