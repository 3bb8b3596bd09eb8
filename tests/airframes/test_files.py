import numpy as np
import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st

from alula import InputError, load_airframe
from alula.airframes.files import MULTIROTORS, parse_airframe
from alula.airframes.statics import analyse
from alula.runs.overrides import assign
from benchmarks.frames import random_frame


@pytest.mark.parametrize("name", MULTIROTORS)
def test_only_the_beetle_holds_a_tilt(name):
    assert analyse(load_airframe(name)).reach == (np.pi if name == "beetle" else 0)


@given(st.integers(0, 10**6))
def test_the_trim_of_a_random_frame_hovers(seed):
    airframe = parse_airframe(random_frame(seed), "frame")
    statics, force, torque = analyse(airframe), np.zeros(3), np.zeros(3)
    across = iter(statics.trim[len(airframe.rotor) :])
    for rotor, along in zip(airframe.rotors, statics.trim, strict=False):
        push = np.array([0, 0, along]) + (np.cross(rotor.tilt_axis, [0, 0, next(across)]) if rotor.tilt_axis else 0)
        force, torque = force + push, torque + np.cross(rotor.position, push) + push * rotor.reaction
    assert np.linalg.norm(force) == pytest.approx(airframe.mass * 9.81, rel=1e-3)
    assert np.linalg.norm(torque) < 1e-6 * airframe.mass * airframe.arm


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"mas": 1}, "mas: unknown key; did you mean 'mass'"),
        ({"rotor.2.Spin": "cw"}, r"rotor\[2\].Spin: unknown key; did you mean 'spin'"),
        ({"mass": 750}, "if that is grams, write 0.75"),
        ({"mass": "750 g"}, "mass: should be a valid number.*In kg"),
        ({"mass": float("nan")}, "finite"),
        ({"mass": 3.4}, "too little thrust to hover"),
        ({"latency": 20}, "latency: .*Seconds"),
        ({"inertia": [25, 21, 43]}, "give inertia in kg·m²"),
        ({"inertia": [0.001, 0.001, 0.004]}, "no rigid body"),
        ({"inertia": [0.001, 0.001]}, "three principal moments"),
        ({"motor.thrust": [0, 0, 867]}, "newtons, not grams"),
        ({"motor.thrust": [7.6, -0.8, 0]}, "must rise"),
        ({"motor.thrust": [7.6, 0.8, 0.02]}, "ascending powers"),
        ({"motor.lag": 33}, "motor.lag.*Seconds"),
        ({"motor.torque_ratio": 0}, "yaw uncontrollable"),
        ({"drag": [250, 250, 250]}, "drag: .*unit"),
        ({"rotor.1.spin": "cw", "rotor.3.spin": "cw"}, "spins leave yaw uncontrollable"),
        ({"rotor.2.spin": "ccw", "rotor.3.spin": "cw"}, "spins leave yaw uncontrollable"),
        ({"rotor.1.spin": "cw"}, "spin"),
        ({"rotor.1.spin": "left"}, "'cw' or 'ccw'"),
        ({"rotor.1.position": [0.1, 0.1]}, r"rotor\[1\].position: should be three numbers"),
        ({f"rotor.{i}.position": [0.1 * i - 0.25, 0, 0] for i in (1, 2, 3, 4)}, "roll or pitch uncontrollable"),
        ({f"rotor.{i}.axis": [0, 0, -1] for i in (1, 2, 3, 4)}, "z up"),
        ({"rotor.1.tilt_axis": [1, 0, 0]}, "servo: missing"),
        ({"rotor.1.tilt_axis": [0, 0, 1]}, "along the thrust"),
        ({"rotor": []}, "1 to 32 rotors"),
    ],
)
def test_bad_values_are_refused_with_the_cause(table, changes, message):
    frame = table()
    for key, value in changes.items():
        assign(frame, key.split("."), value)
    with pytest.raises(InputError, match=f"^mine.toml: .*{message}"):
        parse_airframe(frame, "mine.toml")


def test_missing_keys_are_named_with_their_unit(table):
    frame = table()
    del frame["motor"]["lag"]
    with pytest.raises(InputError, match=r"motor.lag: missing.*Seconds"):
        parse_airframe(frame, "mine.toml")
    del frame["mass"]
    with pytest.raises(InputError, match=r"mass: missing.*kg"):
        parse_airframe(frame, "mine.toml")


def test_a_file_saved_on_windows_reads_the_same(table, tmp_path):
    text = tomli_w.dumps(table()).replace('"ccw"', '"CCW"').replace("\n", "\r\n")
    (tmp_path / "mine.toml").write_bytes(text.encode("utf-8-sig"))
    assert load_airframe(tmp_path / "mine.toml") == load_airframe("racer")


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"mass = 1,5", "not valid TOML.*line 1"), ("a=1".encode("utf-16"), "UTF-8"), (b"#" * 2**20, "1 MB")],
)
def test_unreadable_files(tmp_path, content, message):
    (tmp_path / "mine.toml").write_bytes(content)
    with pytest.raises(InputError, match=message):
        load_airframe(tmp_path / "mine.toml")


def test_a_rotor_overrides_the_motor(table):
    frame = table()
    frame["rotor"][1]["lag"] = [0.01, 0.02]
    assert [rotor.lag for rotor in parse_airframe(frame, "").rotors][:2] == [(0.033, 0.033), (0.01, 0.02)]


def test_a_pusher_is_left_idle(table):
    frame = table()
    frame["rotor"].append({"position": [-0.2, 0, 0], "axis": [1, 0, 0], "spin": "cw"})
    assert not analyse(parse_airframe(frame, "")).mix[4].any()


def test_the_shared_files_load(shared):
    assert {load_airframe(path).joints for path in (shared / "airframes").glob("*.toml")} == {0, 4}
