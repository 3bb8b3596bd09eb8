import shutil

import numpy as np
import pytest
from numpy.polynomial.polynomial import polyval
from scipy.spatial.transform import Rotation

from alula import Airframe

pytest.importorskip("unicorn")
if not shutil.which("arm-none-eabi-gcc"):
    pytest.skip("there is no arm-none-eabi-gcc", allow_module_level=True)
from benchmarks import cortex_m4 as m4
from benchmarks.cortex_m4 import ABSOLUTE, DISABLED, FORCE, LEGACY, VELOCITY, Emulator, Inputs

# The signs of each torque on M1 to M4, as in the firmware's power_distribution_quadrotor.c.
ROLL, PITCH, YAW = np.array([[-1, -1, 1, 1], [-1, 1, 1, -1], [-1, 1, -1, 1]])
PACK = {"full": 4.2, "empty": 3.4, "reference": 3.7, "capacity": 0.25, "hover_current": 2.0}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    def build(run, platform=m4.BRUSHED):
        folder = tmp_path_factory.mktemp("crazyflie")
        run.export("crazyflie", folder)
        return m4.build(folder, platform)

    return build


@pytest.fixture(scope="module")
def shuffled(untrained):
    """Its file lists the rotors in another order than the firmware's."""
    rotors = untrained("crazyflie").recipe.airframe.rotor
    return untrained("crazyflie", rotor=[rotors[index].model_dump(exclude_none=True) for index in (1, 3, 0, 2)])


@pytest.fixture(scope="module")
def image(built, shuffled):
    return built(shuffled)


def turned(axis, degrees):
    return Rotation.from_euler(axis, degrees, degrees=True).as_quat(scalar_first=True)


@pytest.mark.parametrize(
    ("interface", "settings"), [("residual", {}), ("residual", {"width": 228}), ("motors", {"memory": 24})]
)
def test_it_matches_python_within_the_budget(untrained, built, scattered, interface, settings):
    """The last two have about as many weights as are allowed."""
    run = untrained("crazyflie-brushless", interface, scatter=0.05, **settings)
    emulator = Emulator(*built(run, m4.BRUSHLESS))
    assert m4.largest_gap(run, emulator, m4.BRUSHLESS, *scattered) < 1e-5
    assert 5_000 < emulator.instructions < 100_000 and 100 < emulator.stack < 1000


@pytest.mark.parametrize(
    ("change", "torque"),
    [
        ({"goal": (0.1, 0, 1.06)}, PITCH),
        ({"goal": (0, 0.1, 1.06)}, -ROLL),
        ({"goal": (0.1, 0, 1.06), "attitude": turned("z", 90), "yaw": 90}, ROLL),
        ({"velocity": (0.2, 0, 0)}, -PITCH),
        ({"goal_velocity": (0.2, 0, 0)}, PITCH),
        ({"goal_acceleration": (0, 0.5, 0)}, -ROLL),
        ({"attitude": turned("x", 2)}, -ROLL),
        ({"attitude": turned("y", 2)}, -PITCH),
        ({"gyro": (20, 0, 0)}, -ROLL),
        ({"gyro": (0, 20, 0)}, -PITCH),
        ({"gyro": (0, 0, 20)}, -YAW),
        ({"yaw": 10}, YAW),
        ({"yaw": 350}, -YAW),
        ({"yaw_rate": 20}, YAW),
        ({"goal_attitude": turned("z", 10), "yaw": -50, "modes": (*[ABSOLUTE] * 3, DISABLED, ABSOLUTE)}, YAW),
    ],
)
def test_signs_and_motor_order(image, change, torque):
    mode, forces = Emulator(*image).step(Inputs(**change))
    assert mode == FORCE
    np.testing.assert_array_equal(np.sign(forces - forces.mean()), torque)


def test_forces_carry_the_weight(image, shuffled):
    _, forces = Emulator(*image).step(Inputs(goal=(0, 0, 1), goal_velocity=(0, 0, 0.1), velocity=(0, 0, 0.1)))
    # The first step eases off a little, to feel for the ground.
    assert 0.7 < forces.sum() * m4.BRUSHED.most / (shuffled.recipe.airframe.mass * 9.81) <= 1


@pytest.mark.parametrize("idle", [{"can_fly": False}, {"modes": (DISABLED,) * 5, "goal": (0, 0, 0)}])
def test_it_is_silent_and_forgets_while_idle_or_disarmed(image, idle):
    emulator = Emulator(*image)
    first = [emulator.step(Inputs(gyro=(9, 0, 0), tick=tick))[1] for tick in (0, 10, 20)]
    for tick in (21, 30):
        mode, forces = emulator.step(Inputs(**idle, tick=tick))
        assert mode == FORCE and not forces.any()
    again = [emulator.step(Inputs(gyro=(9, 0, 0), tick=tick))[1] for tick in (40, 50, 60)]
    assert np.array_equal(first, again) and not np.array_equal(first[0], first[1])


def test_it_steps_at_its_own_rate_and_holds_between(image):
    emulator = Emulator(*image)
    forces = [emulator.step(Inputs(gyro=(tick, 0, 0), tick=tick))[1][0] for tick in range(31)]
    assert list(np.flatnonzero(np.diff(forces)) + 1) == [10, 20, 30]


@pytest.mark.parametrize(
    "other",
    [
        {"modes": (DISABLED, DISABLED, ABSOLUTE, VELOCITY, DISABLED)},  # levelling after a loss of radio
        {"modes": (VELOCITY, VELOCITY, VELOCITY, VELOCITY, DISABLED)},
        {"modes": (DISABLED, DISABLED, DISABLED, VELOCITY, DISABLED), "thrust": 30000},
    ],
)
def test_the_stock_pid_is_kept_running_and_flies_other_setpoints(image, other):
    emulator = Emulator(*image)
    assert [emulator.step(Inputs(tick=tick))[0] for tick in range(3)] == [FORCE] * 3
    mode, (calls, *_) = emulator.step(Inputs(**other, tick=3))
    assert (mode, calls) == (LEGACY, 4)


def test_unusable_input_coasts_and_then_hands_over(image):
    emulator = Emulator(*image)
    modes, forces = zip(*(emulator.step(Inputs(yaw=np.nan, tick=10 * step)) for step in range(11)), strict=True)
    assert modes == (*[FORCE] * 10, LEGACY) and np.allclose(forces[:10], 0.65, atol=0.01)


@pytest.mark.parametrize("voltage", [3.5, 4.1])
def test_a_pwm_throttle_reaches_the_motors_with_one_compensation(untrained, compiled, built, voltage):
    run = untrained("crazyflie", **{"airframe.throttle": {"signal": "pwm", "ends": [0, 60000]}, "battery": PACK})
    _, forces = Emulator(*built(run)).step(Inputs(voltage=voltage, gyro=(5, 2, 0)))
    state = [0, 0, 1, 0, 0, 0, 1, 0, 0, 0, *np.radians([5, 2, 0]), voltage]
    _, throttle = compiled(run).step(state, [0, 0, 1.06, *[0] * 6, 1, *[0] * 6])
    # The firmware solves its curve for the motor's volts, and divides by the battery's.
    volts = np.linspace(0, 4.2, 10_000)
    duty = np.interp(forces * m4.BRUSHED.most, polyval(volts, m4.BRUSHED.curve), volts) / voltage
    np.testing.assert_allclose(duty * 65535, throttle * 60000, rtol=1e-4)


@pytest.mark.parametrize(("ends", "scale"), [({}, 1.0), ({"ends": [0, 0.108]}, 0.9)])
def test_a_force_throttle_gets_no_thrust_curve(untrained, built, table, ends, scale):
    forced = {
        "throttle": {"signal": "thrust", **ends},
        "motor": {"thrust": [0, 0.1], "lag": 0.1, "torque_ratio": 0.007},
    }
    run = untrained(Airframe(**table("crazyflie") | forced))
    _, forces = Emulator(*built(run)).step(Inputs(yaw=np.nan))  # which makes it command hover throttle
    np.testing.assert_allclose(forces, scale * 0.0319 * 9.81 / 4 / 0.1, rtol=1e-4)
