from types import SimpleNamespace

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.spatial.transform import Rotation

from alula import load_airframe
from alula.airframes.files import parse_airframe
from alula.airframes.writing import to_toml
from alula.core.tables.columns import ColumnMap
from alula.identify.flight.candidates import Candidates
from alula.identify.flight.estimation import _on_arbitrary_bound
from alula.identify.flight.fit import fit_flight
from alula.identify.flight.unknowns import unknowns_of
from alula.report.fit import fit_page
from benchmarks.identify import thrust_error, true_values, truth_of, wrong_guess
from benchmarks.identify_logs import fly_logs, save_log

TRUTH = truth_of("racer")
GUESS = wrong_guess(TRUTH, np.random.default_rng(3))
MAIN = ("hover_throttle", "inertia.1", "inertia.2", "inertia.3", "motor.lag")
THROTTLES = ("u1", "u2", "u3", "u4")


@pytest.fixture(scope="module")
def racer(tmp_path_factory):
    folder, flights = tmp_path_factory.mktemp("logs"), fly_logs(TRUTH, 9, 2, seed=0)
    logs = [save_log(columns, folder / f"{number}.csv") for number, columns in enumerate(flights)]
    return SimpleNamespace(flights=flights, fit=fit_flight(logs[:1], GUESS, validate=logs[1:]))


def assert_near(fit, truth, keys=MAIN):
    assert {key: fit.parameters[key].value for key in keys} == pytest.approx(
        {key: true_values(truth)[key] for key in keys}, rel=0.05
    )


def test_a_wrong_guess_comes_home(racer):
    assert_near(racer.fit, TRUTH, (*MAIN, "drag.1", "drag.2", "aero.flapping", "aero.rate_damping.1"))
    assert thrust_error(racer.fit, TRUTH) < 0.02
    assert racer.fit.airframe.latency == pytest.approx(TRUTH.latency, abs=0.002)
    assert racer.fit.airframe.motor.lag == pytest.approx(TRUTH.motor.lag, rel=0.05)


def test_the_file_opens_with_its_uncertainty(racer, tmp_path):
    (tmp_path / "fitted.toml").write_text(to_toml(racer.fit.airframe), encoding="utf-8")
    airframe = load_airframe(tmp_path / "fitted.toml")
    assert {"motor.thrust.3", "inertia.1", "motor.lag", "latency"} <= set(airframe.fit.uncertainty[0].keys)
    assert 0.1 < airframe.fit.throttles[0] < 0.43 < airframe.fit.throttles[1] < 0.8


def test_validation_is_the_mean_error_from_every_sample(racer):
    def columns(*names):
        return np.transpose([racer.flights[1][name] for name in names])

    attitude = Rotation.from_quat(columns("qx", "qy", "qz", "qw"))
    held = {"attitude": (attitude[:-50].inv() * attitude[50:]).magnitude().mean()}
    for name, prefix in {"position": "", "velocity": "v", "rates": "w"}.items():
        values = columns(*(prefix + axis for axis in "xyz"))
        held[name] = np.linalg.norm(values[50:] - values[:-50], axis=1).mean()
    assert racer.fit.validation["hold"] == pytest.approx(held, rel=1e-4)
    assert all(racer.fit.validation["model"][name] < 0.06 * held[name] for name in held)


@pytest.mark.parametrize(("asymmetry", "stuck"), [(0.7999, True), (-0.8, True), (0.5, False)])
def test_only_an_asymmetry_on_its_bound_is_dropped(asymmetry, stuck):
    candidates = Candidates(TRUTH, 0.43, unknowns_of(TRUTH, 0.43, 0.45, None, []))
    this = candidates.among(["lag_asymmetry"])
    found = _on_arbitrary_bound(candidates, np.where(this, asymmetry, candidates.origin))
    assert found.tolist() == (this & stuck).tolist()


def test_the_report_keeps_names_as_text(racer):
    name = "</script><img src=x>"
    fit = type(racer.fit)(**vars(racer.fit) | {"logs": (name,), "notes": [name]})
    page = fit_page([fit])
    assert name not in page and page.count('<div class="plot">') == 12 and "aero.flapping" in page


def test_gaps_outliers_and_mixed_rates_are_survived(racer, tmp_path):
    columns, rng = {name: column.copy() for name, column in racer.flights[0].items()}, np.random.default_rng(0)
    for name in ("x", "y", "z", "vx", "vy", "vz"):
        columns[name][1::2] = np.nan
    for name, size in {"x": 5, "vz": 20, "wy": 30, "qx": 0.7, "u2": 9}.items():
        columns[name][rng.integers(900, size=6)] += size
    columns["y"][600:] += 2  # an estimator's reset
    kept = np.r_[:300, 340:900]
    fit = fit_flight([save_log({name: column[kept] for name, column in columns.items()}, tmp_path / "a.csv")], GUESS)
    assert_near(fit, TRUTH)
    assert fit.validation is None and all(series.held_out for series in fit.series)


@pytest.mark.slow
def test_a_weak_rotor_is_found(racer, tmp_path):
    columns = racer.flights[0] | {"u3": racer.flights[0]["u3"] * 1.05}
    fit = fit_flight([save_log(columns, tmp_path / "a.csv")], GUESS)
    thrusts = np.array([np.polynomial.polynomial.polyval(0.435, rotor.thrust) for rotor in fit.airframe.rotors])
    assert thrusts / thrusts[0] == pytest.approx([1, 1, 1.05**-1.85, 1], abs=0.01)


@pytest.mark.slow
def test_slow_throttles_leave_the_lag_as_it_was(racer, tmp_path):
    slow = {name: np.where(np.arange(900) % 10, np.nan, racer.flights[0][name]) for name in THROTTLES}
    fit = fit_flight([save_log(racer.flights[0] | slow, tmp_path / "a.csv")], GUESS)
    assert "50 Hz" in fit.undetermined["motor.lag"] and "motor.lag" in fit.airframe.fit.undetermined
    assert (fit.airframe.latency, *fit.airframe.motor.lag) == pytest.approx((GUESS.latency, *GUESS.motor.lag))


@pytest.mark.slow
def test_measured_speeds_give_the_body_but_not_the_lag(racer, tmp_path):
    speeds = {name: 2800 * np.sqrt(thrust / 8.5) for name, thrust in zip(THROTTLES, _thrusts(racer), strict=True)}
    log = save_log(racer.flights[0] | speeds, tmp_path / "a.csv")
    fit = fit_flight([log], GUESS, ColumnMap(units={"u": "rad/s"}), [log])
    assert_near(fit, TRUTH, ("inertia.1", "inertia.2"))
    assert fit.airframe.throttle.signal == "speed" and fit.airframe.motor.lag == pytest.approx(GUESS.motor.lag)
    assert "motor.lag" in fit.undetermined
    assert fit.validation["model"]["rates"] < 0.1 * fit.validation["hold"]["rates"]


def _thrusts(racer):
    left, time = np.exp(-0.01 / TRUTH.motor.lag[0]), racer.flights[0]["t"]
    for name in THROTTLES:
        spool = lfilter([0, 1 - left], [1, -left], racer.flights[0][name] - 0.435) + 0.435
        yield np.polynomial.polynomial.polyval(np.interp(time - TRUTH.latency, time, spool), TRUTH.motor.thrust)


@pytest.mark.slow
def test_a_plain_hover_determines_little(tmp_path):
    log = save_log(fly_logs(TRUTH, 20, 1, seed=0, vigour=0.01)[0], tmp_path / "a.csv")
    fit = fit_flight([log], GUESS)
    assert_near(fit, TRUTH, ["hover_throttle"])
    assert {"drag.1", "aero.flapping", "motor.torque_ratio"} <= set(fit.undetermined) and fit.airframe.drag is None


@pytest.mark.slow
def test_a_tilt_rotors_servos(tmp_path):
    truth = truth_of("beetle")
    log = save_log(fly_logs(truth, 20, 1, seed=0)[0], tmp_path / "a.csv")
    fit = fit_flight([log], wrong_guess(truth, np.random.default_rng(0)))
    assert_near(fit, truth, (*MAIN, "servo.natural_frequency", "servo.damping"))


@pytest.mark.slow
def test_nanobench(shared):
    circle, eight = sorted((shared / "data" / "flight-logs").glob("nanobench*.csv"))
    fit = fit_flight([circle], load_airframe("crazyflie"), validate=[eight])
    for name, most in {"position": 0.12, "velocity": 0.43, "attitude": 0.8}.items():
        assert fit.validation["model"][name] < most * fit.validation["hold"][name]
    assert parse_airframe(fit.airframe.model_dump(), "the fit").throttle.signal == "pwm"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "hover", "unknown"),
    [
        ("aerialist_mission1.ulg", 0.4, "motor.lag"),
        ("SIMULATED_px4_events.ulg", 0.49, "inertia.1"),
        ("log171.bin", 0.5, "inertia.1"),
    ],
)
def test_autopilots_logs(shared, name, hover, unknown):
    fit = fit_flight([shared / "data" / "flight-logs" / name], load_airframe("x500"))
    assert fit.parameters["hover_throttle"].value == pytest.approx(hover, abs=0.02) and unknown in fit.undetermined
    parse_airframe(fit.airframe.model_dump(), "the fit")
