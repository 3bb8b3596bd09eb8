import tomllib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from alula import Airframe, InputError, load_airframe
from alula.airframes.files import PRESETS
from alula.airframes.schema import Throttle
from alula.airframes.signals import convert, newtons, restated
from alula.airframes.writing import to_toml
from alula.identify.fit import with_evidence

PWM = Throttle(signal="pwm", ends=(1000, 2000))


def test_px4s_thrust_model_and_limits():
    px4 = Throttle(signal="px4", thrust_model=0.3, ends=(1100, 1900))
    assert convert([0.1, 0.5, 0.9], PWM, px4) == pytest.approx([0, 0.425, 1])


@given(st.floats(0, 1), st.floats(0, 1))
def test_a_conversion_undoes_itself(throttle, bend):
    px4 = Throttle(signal="px4", thrust_model=bend, ends=(1050, 1950))
    assert convert(convert(throttle, px4, PWM), PWM, px4) == pytest.approx(throttle, abs=1e-6)


def test_a_restated_airframe_pushes_the_same():
    beetle, px4 = load_airframe("beetle"), Throttle(signal="px4", thrust_model=0.3)
    throttles = np.linspace(0.1, 1, 10)[:, None]
    after = newtons(restated(beetle, px4), convert(throttles, beetle.throttle, px4), 22.0)
    assert after == pytest.approx(newtons(beetle, throttles, 22.0), abs=0.05)
    with pytest.raises(InputError, match=r"rotor speed .* does not convert"):
        restated(load_airframe("crazyflie"), px4)


def test_a_compensated_signal_does_not_feel_the_battery(table):
    held = Airframe.parse(table("x500") | {"throttle": {"signal": "thrust"}}, "")
    assert newtons(held, 0.5, 14.4) == pytest.approx(newtons(held, 0.5, 16.8))
    assert (newtons(load_airframe("x500"), 0.5, 14.4) < 0.9 * newtons(held, 0.5)).all()
    with pytest.raises(InputError, match="thrust_voltage"):
        Airframe.parse(table("beetle") | {"throttle": {"signal": "thrust"}}, "")


def test_a_later_fit_replaces_only_what_it_determines():
    racer = load_airframe("racer").model_copy(update={"estimates": ("inertia", "motor.lag")})
    bench = with_evidence(racer, ["motor.lag.1", "drag.1"], np.array([[4, 1], [1, 1]]), {"inertia": "roll"})
    flight = with_evidence(bench, ["drag.1", "inertia.1"], np.eye(2), {"motor.lag": "step", "inertia.3": "yaw"})
    assert bench.fit.uncertainty[0].correlation == ((1, 0.5), (0.5, 1))
    assert [group.keys for group in flight.fit.uncertainty] == [("motor.lag.1",), ("drag.1", "inertia.1")]
    assert flight.fit.undetermined == {"inertia.3": "yaw"} and flight.estimates == ("inertia",)


@pytest.mark.parametrize("name", PRESETS)
def test_a_written_file_reads_back(name):
    airframe = load_airframe(name).model_copy(update={"name": 'a "b"\nmass = 1', "estimates": ("inertia",)})
    airframe = with_evidence(airframe, ["mass", "latency"], np.eye(2), {"motor.lag": "step"}, (0.2, 0.8))
    text = to_toml(airframe, ["from\nmass = 2"])
    again = Airframe.parse(tomllib.loads(text), "")
    assert (again.name, again.fit) == (airframe.name, airframe.fit) and "kg·m²; an estimate" in text
    assert newtons(again, 0.5) == pytest.approx(newtons(airframe, 0.5), rel=1e-5)
    assert to_toml(again, ["from\nmass = 2"]) == text
