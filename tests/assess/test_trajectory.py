import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from alula import InputError, load_airframe
from alula.assess.demands import excesses
from alula.assess.scripts import Script
from alula.assess.waypoint_files import read_waypoints
from alula.assess.waypoints import Waypoints
from alula.core.tables.columns import ColumnMap

SQUARE = "t,x,y,z,yaw (deg)\n0,0,0,1,0\n2,1,0,1.5,45\n4,1,1,1.5,90\n5,1,1,1.5,90\n8,0,0,1,0\n"


@pytest.fixture
def file(tmp_path):
    def written(text):
        (tmp_path / "path.csv").write_text(text)
        return tmp_path / "path.csv"

    return written


def path_of(waypoints):
    script, begins = waypoints.script(0.01, 1.0)
    return Script(*(column[begins:] for column in script))


def circle(times, pace=1.0, tilt=0.0):
    positions = np.stack([np.cos(pace * times), np.sin(pace * times), 0 * times], axis=1)
    return Waypoints(times, positions, Rotation.from_euler("ZX", np.stack([0.3 * times, tilt + 0 * times], axis=1)))


@pytest.mark.parametrize("seed", range(5))
def test_a_path_meets_its_waypoints_and_its_derivatives_are_its_own(seed):
    rng = np.random.default_rng(seed)
    times = np.r_[0, rng.integers(1, 4, 1 + seed).cumsum()].astype(float)
    waypoints = Waypoints(
        times, rng.normal(size=(len(times), 3)), Rotation.from_rotvec(rng.normal(0, 0.5, (len(times), 3)))
    )
    path, steps = path_of(waypoints), (100 * times).astype(int)
    turns = Rotation.from_quat(path.attitude, scalar_first=True)
    assert_allclose(path.position[steps], waypoints.positions, atol=1e-9)
    assert (turns[steps].inv() * waypoints.attitudes).magnitude().max() < 1e-6
    changes = np.diff(path.position, axis=0), np.diff(path.velocity, axis=0), (turns[:-1].inv() * turns[1:]).as_rotvec()
    for change, rate in zip(changes, (path.velocity, path.acceleration, path.rates), strict=True):
        misses = np.abs(100 * change - (rate[1:] + rate[:-1]) / 2)
        assert np.delete(misses, steps[1:] - 1, axis=0).max() < 0.02
        assert_allclose(rate[[0, -1]], 0, atol=0.02)


@pytest.mark.parametrize("seed", range(5))
def test_a_path_keeps_between_its_waypoints_however_uneven_their_times(seed):
    rng = np.random.default_rng(seed)
    times, points = np.r_[0, rng.choice([0.5, 2, 30], 6).cumsum()], rng.normal(0, 10, (7, 3))
    path = path_of(Waypoints(times, points, Rotation.identity(7)))
    legs = np.searchsorted(times, np.arange(len(path.position)) * 0.01).clip(1, 6)
    assert ((path.position - points[legs - 1]) * (path.position - points[legs])).max() < 1e-9


def test_a_mistyped_key_of_the_column_map_is_refused(file):
    with pytest.raises(InputError, match="did you mean 'yaw'"):
        read_waypoints(file(SQUARE), ColumnMap.of({"columns.yw": "psi"}))


def test_a_yaw_that_wraps_turns_the_short_way(file):
    path = path_of(read_waypoints(file("t,x,y,z,yaw_deg\n0,0,0,1,90\n2,0,0,1,180\n4,0,0,1,-90"), ColumnMap()))
    assert path.rates[:, 2].sum() * 0.01 == pytest.approx(np.pi, abs=1e-3)


def test_a_step_stays_a_step(file):
    path = path_of(read_waypoints(file("t,x,y,z\n0,0,0,1\n5,0,0,1\n5.01,1,0,1\n10,1,0,1"), ColumnMap()))
    assert_allclose(path.position[[499, 502], 0], [0, 1], atol=1e-9)


def test_a_repeated_waypoint_is_a_hold(file):
    path = path_of(read_waypoints(file(SQUARE), ColumnMap()))
    assert_allclose(path.position[400:501], [[1, 1, 1.5]] * 101, atol=1e-9)
    assert_allclose(path.attitude[450], [0.5**0.5, 0, 0, 0.5**0.5])


def test_dense_rounded_samples_give_the_motion_that_they_sample_and_are_joined_smoothly():
    waypoints = circle(np.arange(1001) * 0.01)
    script, begins = waypoints._replace(positions=waypoints.positions.round(2)).script(0.01, 1.0)
    assert_allclose(script.acceleration[begins:], -waypoints.positions, atol=0.4)
    assert not script.velocity[0].any() and np.abs(np.diff(script.velocity, axis=0)).max() < 0.02


def test_other_spellings_are_the_same_path(file):
    clean = read_waypoints(file(SQUARE), ColumnMap())
    rows = np.c_[1000 * clean.times + 5, 100 * clean.positions, clean.attitudes.as_quat()][::-1]
    lines = ["My path", "Time [ms];X (cm);Y (cm);Z (cm);qx;qy;qz;qw", *(";".join(map(str, row)) for row in rows), ""]
    other = read_waypoints(file("\n".join(lines).replace(".", ",")), ColumnMap())
    assert_allclose(np.hstack(path_of(other)), np.hstack(path_of(clean)), atol=1e-6)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (" (deg)", "", "may be degrees"),
        (",z,", ",height,", "no values for z"),
        ("2,1,0,", "2,,0,", "waypoint 2 has no x"),
        ("2,1,0,", "#DIV/0!,1,0,", "line 3 begins with #DIV/0!"),
        ("2,1,0,1.5,45", "2s,1m,0m,1.5m,45°", "units in its cells"),
        ("2,1,0,1.5", "2,1,0,1,5", "6 cells under 5 names"),
        ("yaw (deg)", "yaw_ref (deg)", "would be ignored"),
        (",45", ",360", "over 180°"),
        ("5,1,1", "4,2,1", "two different waypoints at t = 4"),
        ("8,0,0", "8000,0,0", "lasts 8000 s"),
        ("8,0,0", "8,9000,0", "goes 9000 m"),
        ("yaw (deg)", "qw", "no values for qx, qy, qz"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(file, old, new, message):
    with pytest.raises(InputError, match=message):
        read_waypoints(file(SQUARE.replace(old, new)), ColumnMap())


@pytest.mark.parametrize(
    ("airframe", "pace", "tilt", "expected"),
    [
        ("racer", 1, 0, ""),
        ("beetle", 1, 2, ""),
        ("crazyflie", 4, 0, "thrust of 1.9"),
        ("racer", 1, 0.5, "only the heading"),
    ],
)
def test_a_path_that_asks_too_much_is_told(airframe, pace, tilt, expected):
    found = " ".join(excesses(path_of(circle(np.arange(101) * 0.1, pace, tilt)), load_airframe(airframe), 0.01))
    assert expected in found and bool(found) == bool(expected)


def test_a_trajectory_is_flown_where_the_file_has_it(racer, file, tmp_path):
    path, page = file(SQUARE.replace(",0,0,1,", ",0,0,-1,")), tmp_path / "page.html"
    result = racer.evaluate(trajectory=path, report=page)
    metrics, track = result.to_json(), result.policy.track
    assert result.passed and metrics["policy"]["peak_error"] < 0.03 and metrics["episodes"] == 16
    assert metrics["policy"]["position_error"] < metrics["baselines"]["geometric"]["position_error"]
    assert_allclose(track.position[[0, 450]], [[0, 0, -1], [1, 1, 1.5]], atol=0.02)
    assert "path.csv" in page.read_text()
    with pytest.raises(InputError, match="already exists"):
        racer.evaluate(trajectory=path, report=page)
