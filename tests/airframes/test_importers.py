import numpy as np
import pytest

from alula import InputError, load_airframe
from alula.airframes.schema import Throttle
from alula.airframes.signals import newtons
from alula.runs.importing import import_airframe

CORNERS = [(0.2, -0.1, "ccw"), (-0.2, 0.1, "ccw"), (0.2, 0.1, "cw"), (-0.2, -0.1, "cw")]  # forward, left
QUAD = {"CA_ROTOR_COUNT": 4, "THR_MDL_FAC": 0.3, "MPC_THR_HOVER": 0.4, "PWM_AUX_FUNC2": 101}
QUAD |= {"PWM_AUX_MIN2": 1100, "PWM_AUX_MAX2": 1900}
for index, (x, y, spin) in enumerate(CORNERS):
    QUAD |= {f"CA_ROTOR{index}_PX": x, f"CA_ROTOR{index}_PY": -y, f"CA_ROTOR{index}_PZ": -0.03}
    QUAD |= {f"CA_ROTOR{index}_KM": -0.05} if spin == "cw" else {}


def script(parameters):
    return "#!/bin/sh\n" + "".join(f"param set-default {name} {value} # so\n" for name, value in parameters.items())


def plugin(index, link):
    return f"""<plugin><linkName>{link}</linkName><motorNumber>{index}</motorNumber>
        <turningDirection>{CORNERS[index][2]}</turningDirection><motorConstant>1e-5</motorConstant>
        <maxRotVelocity>1000</maxRotVelocity><momentConstant>0.02</momentConstant>
        <timeConstantUp>0.01</timeConstantUp><timeConstantDown>0.03</timeConstantDown></plugin>"""


def urdf(extra="", tilting=False):
    text = """<link name="base"><inertial><mass value="1"/>
        <inertia ixx="0.01" iyy="0.02" izz="0.025"/></inertial></link>"""
    for index, (x, y, _) in enumerate(CORNERS):
        text += f"""<link name="arm{index}"/><link name="rotor_{index}"><inertial><mass value="0.05"/></inertial></link>
        <joint name="tilt{index}" type="{"revolute" if tilting else "fixed"}"><parent link="base"/>
          <child link="arm{index}"/><origin xyz="{x} {y} 0.06" rpy="0 0 {np.arctan2(y, x)}"/>
          <limit lower="-1" upper="1.5"/></joint>
        <joint name="spin{index}" type="continuous"><parent link="arm{index}"/><child link="rotor_{index}"/>
          <axis xyz="0 0 -1"/></joint>"""
    return f'<robot name="quad">{text}{extra}</robot>'


def sdf(name, text):
    return f"<sdf version='1.9'><model name='{name}'>{text}</model></sdf>"


@pytest.fixture
def load(tmp_path):
    def load(text, name="vehicle", **settings):
        (tmp_path / name).write_text(text)
        return import_airframe(tmp_path / name, settings=settings).airframe

    return load


@pytest.mark.parametrize(
    "text",
    [
        script(QUAD),
        "# Onboard parameters\n" + "".join(f"1\t1\t{name}\t{value:.9f}\t9\r\n" for name, value in QUAD.items()),
        "".join(f"1;1;{name.lower()};{value};9\n".replace(".", ",") for name, value in QUAD.items()),
        "\ufeff" + "".join(f"{name},{value}\n" for name, value in QUAD.items()),
    ],
)
def test_px4_is_turned_upright_and_its_gaps_are_marked(load, text):
    airframe = load(text, mass=1.2)
    assert [(*rotor.position, rotor.spin) for rotor in airframe.rotor] == [(x, y, 0.03, s) for x, y, s in CORNERS]
    assert airframe.throttle == Throttle(signal="px4", thrust_model=0.3, ends=(1100, 1900))
    assert newtons(airframe, 0.4).sum() == pytest.approx(1.2 * 9.81)
    assert set(airframe.estimates) == {"inertia", "latency", "motor.thrust", "motor.lag", "motor.torque_ratio"}


def test_one_message_asks_for_all_that_is_missing(load):
    stock = {name: np.sign(value) if name[-2:] in ("PX", "PY") else value for name, value in QUAD.items()}
    del stock["MPC_THR_HOVER"]
    with pytest.raises(InputError, match=r"--set mass=.*--set arm=.*--set hover_throttle="):
        load(script(stock))
    with pytest.raises(InputError, match=r"if that is grams, write 1\.5"):
        load(script(stock), mass=1500, arm=0.25, hover_throttle=0.5)
    airframe = load(script(stock), mass=1, arm=0.25, hover_throttle=0.5, inertia=[0.01, 0.01, 0.02], lag=0.02)
    assert np.hypot(*airframe.rotor[0].position[:2]) == pytest.approx(0.25)
    assert set(airframe.estimates) == {"latency", "motor.thrust", "motor.torque_ratio"}


def test_px4_tilts_towards_its_bearing_and_builds_on_other_airframes(load, tmp_path):
    (tmp_path / "4001_quad").write_text(script(QUAD))
    tilt = {"CA_AIRFRAME": 8, "CA_SV_TL_COUNT": 1, "CA_ROTOR1_TILT": 1, "CA_SV_TL0_TD": 90, "CA_SV_TL0_MINA": -30}
    airframe = load(". ${R}etc/init.d/airframes/4001_quad\n" + script(tilt), mass=1)
    assert np.cross(airframe.rotor[1].tilt_axis, [0, 0, 1]) == pytest.approx([0, -1, 0])  # to the right
    assert np.degrees(airframe.servo.range) == pytest.approx([-30, 90]) and "servo.damping" in airframe.estimates


def test_urdf_links_are_lumped_about_their_centre_of_mass(load):
    plugins = "".join(plugin(index, f"rotor_{index}") for index in (2, 0, 3, 1))
    airframe = load(urdf(f"<gazebo>{plugins}</gazebo>", tilting=True))
    assert [(*rotor.position, rotor.spin) for rotor in airframe.rotor] == [(x, y, 0.05, s) for x, y, s in CORNERS]
    assert (airframe.mass, *airframe.inertia) == pytest.approx((1.2, 0.0126, 0.0286, 0.035))
    assert (*airframe.motor.thrust, *airframe.motor.lag) == pytest.approx((0, 0, 10, 0.01, 0.03))
    assert airframe.rotor[0].tilt_axis == pytest.approx((0.8944, -0.4472, 0), abs=1e-4)
    assert airframe.servo.range == (-1, 1.5)


def test_a_urdf_without_motors_asks_for_spins(load):
    with pytest.raises(InputError, match=r"hover_throttle.*spins=.*\[0.2, -0.1\]"):
        load(urdf())
    airframe = load(urdf(), spins="ccw,ccw,cw,cw", hover_throttle=0.5)
    assert airframe.rotor[2].spin == "cw" and airframe.rotor[2].axis == (0, 0, 1) and not airframe.joints


def test_sdf_follows_includes_and_pose_frames(load, tmp_path):
    inertia = "<inertia><ixx>0.02</ixx><iyy>0.01</iyy><izz>0.025</izz></inertia>"
    body = f"""<pose>0 0 5 0 0 0</pose><frame name="turned"><pose degrees="true">0 0 0.1 0 0 90</pose></frame>
        <link name="base"><pose relative_to="turned"/><inertial><mass>1</mass>{inertia}</inertial></link>"""
    for index, (x, y, _) in enumerate(CORNERS):
        body += f"<link name='r{index}'><pose relative_to='base'>{y} {-x} 0.05 0 0 0</pose></link>"
    plugins = "".join(plugin(index, f"frame::r{index}") for index in range(4))
    vehicle = sdf("quad", f"<include><uri>model://frame</uri></include><gz:note/>{plugins}")
    with pytest.raises(InputError, match="includes model://frame, not found"):
        load(vehicle)
    (tmp_path / "any.sdf").write_text(sdf("frame", body))
    airframe = load(vehicle)
    assert [(*rotor.position, rotor.spin) for rotor in airframe.rotor] == [(x, y, 0.05, s) for x, y, s in CORNERS]
    assert airframe.inertia == pytest.approx((0.01, 0.02, 0.025))
    idling = load(vehicle, **{"throttle.ends": [200, 1000]})
    assert newtons(idling, [[0], [1]])[:, 0] == pytest.approx([0.4, 10])
    with pytest.raises(InputError, match=r"--set mass=KG \(it includes model://gps"):
        load(vehicle.replace("<gz:note/>", "<include><uri>model://gps</uri></include>"))


def test_a_scale_and_a_ruler_are_enough(load):
    x500 = load_airframe("x500")
    rotors = "".join(f'[[rotor]]\nposition = {list(r.position)}\nspin = "{r.spin}"\n' for r in x500.rotor)
    airframe = load(f"mass = {x500.mass}\n{rotors}", "mine.toml", hover_throttle=0.48)
    assert airframe.inertia == pytest.approx(x500.inertia, rel=0.4)
    assert newtons(airframe, 1) == pytest.approx(newtons(x500, 1), rel=0.1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("param set PWM_MIN 1100\nset MIXER quad_x", "CA_ROTOR_COUNT is missing"),
        ("t,x\n1,2", "neither a PX4"),
        (urdf().replace('value="1"', 'value="inf"'), "base: mass should be 1 number"),
        ("param set CA_AIRFRAME 1", "fixed wing"),
        ("param set CA_ROTOR0_PX $ARM", "line 1: CA_ROTOR0_PX should be a number"),
        (". ${R}etc/init.d/airframes/4001_quad_x", "4001_quad_x, which is missing"),
        ("<robot><link>", "not valid XML"),
        ("<mujoco/>", "neither SDF nor URDF"),
        ("<robot><xacro:macro/></robot>", "xacro"),
        ("<robot><link name='base'/></robot>", "no rotors"),
        (urdf().replace('value="1"', 'value="1,5"'), "base: mass should be 1 number"),
        (sdf("a", "<link name='rotor'><pose relative_to='rotor'/></link>"), "depends on itself"),
        (sdf("a", "<include><uri>vehicle</uri></include>"), "may include itself"),
    ],
)
def test_what_cannot_be_imported_says_why(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


def test_real_files(shared):
    folder = shared / "data/airframe-files"
    x500, preset = import_airframe(folder / "gz_x500.sdf").airframe, load_airframe("x500")
    assert x500.mass == pytest.approx(preset.mass, rel=1e-4)
    for ours, theirs in zip(x500.rotor, preset.rotor, strict=True):
        assert ours.spin == theirs.spin and ours.position == pytest.approx(theirs.position, abs=0.002)
    for name, headroom in (("cf2x", 2.25), ("racer", 4.17)):
        airframe = import_airframe(folder / f"{name}.urdf").airframe
        assert newtons(airframe, 1).sum() == pytest.approx(headroom * airframe.mass * 9.81)
    settings = {"mass": 1.5, "arm": 0.25, "hover_throttle": 0.5}
    frames = [import_airframe(path, settings=settings).airframe for path in sorted(folder.glob("px4*"))]
    assert [(len(frame.rotor), frame.joints) for frame in frames] == [(3, 1), (4, 0), (4, 0), (6, 0), (8, 0)]
