import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from alula import InputError
from alula.tasks.traffic.separation.globe import Plane
from alula.tasks.traffic.separation.intent import Speed
from alula.tasks.traffic.separation.scn import read_scn

CLEAN = "00:00:00.00>CRE A1,B738,52.5,-4.25,90,FL300,M0.8\n00:01:00.00>CRE B2,A320,52,-3,0,30000,250\n"


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (path := tmp_path / "a.scn").write_bytes(text.encode(encoding))
        return read_scn(path)

    return read


@given(st.floats(-85, 85), st.floats(-180, 180), st.floats(-4, 4), st.floats(-4, 4), st.floats(1, 359))
def test_the_plane_goes_there_and_back(latitude, longitude, north, east, track):
    plane, there = Plane(latitude, longitude), np.array([latitude + north, longitude + east])
    place = plane.place(*there)
    assert abs(plane.place(*plane.angles(place)) - place) < 0.01 and abs(place) <= plane.distance(*there) + 0.2
    assert plane.track(*there, plane.heading(*there, track)) == pytest.approx(track, abs=1e-6)
    step = 1e-5 * np.array([np.cos(np.radians(track)), np.sin(np.radians(track)) / np.cos(np.radians(there[0]))])
    assert abs(np.angle((plane.place(*(there + step)) - place) / np.exp(1j * plane.heading(*there, track)))) < 1e-3


@pytest.mark.parametrize("height", [0, 3000, 10_000, 12_500])
def test_true_airspeeds_are_blueskys(height):
    aero = pytest.importorskip("bluesky.tools.aero")
    assert Speed(130.0).true(height) == pytest.approx(aero.vcas2tas(130.0, height), rel=1e-3)
    assert Speed(0.8, True).true(height) == pytest.approx(aero.vmach2tas(0.8, height), rel=1e-3)


def test_other_spellings_read_alike(read):
    text = (
        "# Two flights\r\n\r\n0:1:0 > create b2 a320 N52 W003'00'00\" 0T FL300 \\\r\n 250 # late\r\n"
        "00:00:00,00>cre a1, b738, N52'30'00.00\", 4°15'W, 090, 30000, .8\r\n"
    )
    assert read(text, "utf-8-sig") == read(CLEAN)


def test_later_commands_become_waypoints(read):
    orders = [
        "00:02:00>A1 HDG 180; ALT A1 FL320",
        "00:04:00>DEL A1",
        "00:01:00>DEFWPT FIX 53 -3",
        "00:01:00>ADDWPT B2 FIX",
    ]
    orders += ["00:01:00>B2 DEST 53,-2", "00:01:00>RESOOFF B2"]
    table = read(CLEAN + "\n".join(orders))
    (first, second), plane = table["flights"], Plane(*table["centre"])
    east, north, height, speed = np.array(first["points"]).T
    assert np.hypot(np.diff(east), np.diff(north)) == pytest.approx(120 * speed[1:]) and north[2] < north[1] - 28_000
    assert height == pytest.approx([9144, 9144, 9753.6]) and not first["onward"] and not table["unmodelled"]
    route = [complex(*point[:2]) for point in second["points"]]
    assert route == pytest.approx([plane.place(*pair) for pair in ((52, -3), (53, -3), (53, -2))])
    assert second["enters"] == 60 and not second["cooperative"]


@pytest.mark.parametrize(
    ("orders", "levels", "faster"),
    [
        ([], [300], False),
        (["00:01:00>B2 VNAV ON"], [300, 200], True),
        (["00:01:00>B2 VNAV ON", "00:02:00>B2 ALT FL350", "00:02:00>B2 SPD 200"], [300, 200, 350], False),
    ],
)
def test_waypoints_heights_and_speeds_hold_only_under_vnav(read, orders, levels, faster):
    route = ["00:01:00>ADDWPT B2 53 -3 FL200 350", "00:01:00>ADDWPT B2 54 -2 FL200"]
    *_, heights, speeds = np.array(read(CLEAN + "\n".join(route + orders))["flights"][1]["points"]).T
    assert list(dict.fromkeys(np.round(heights / 30.48))) == levels and (speeds[-1] > speeds[0]) == faster


def test_what_is_modelled_only_in_part_is_listed(read):
    orders = ["00:00:30>B2 ALT 100", "00:02:00>A1 SPD 0", "00:02:00>RESOOFF A1", "00:02:00>B2 ADDWPT 53 -3 FL300 0"]
    assert read(CLEAN + "\n".join(orders))["unmodelled"] == [
        "ADDWPT with a speed of zero (1)",
        "ALT for no aircraft in the air (1)",
        "RESOOFF in flight, which is taken as from the start (1)",
        "SPD of zero in flight (1)",
    ]
    with pytest.raises(InputError, match=r"fewer than 2 aircraft fly.*CRE by a name"):
        read(CLEAN.replace("52,-3", "EHAM"))


def test_what_is_not_modelled_is_listed(read):
    others = ["A1 DEST EHAM", "A1 VS 500", "PAN 0 0", "PAN 1 1", "HDG NOBODY 10", "CRE P,C172,52,-3,0,0,0"]
    assert read("A title\n" + CLEAN + "".join(f"00:02:00>{line}\n" for line in others))["unmodelled"] == [
        "DEST by a name from BlueSky's database (1)",
        "HDG for no aircraft in the air (1)",
        "PAN (2)",
        "VS (1)",
        "a line with no time (1)",
        "an aircraft that never moves (1)",
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("noon>DEL A1", "line 3: 'noon' is no time"),
        ("00:02:00>CRE C,B738,52,-3,0,FL300", "line 3: CRE needs"),
        ("00:02:00>CRE C,B738,52,5,-3,0,0,FL300,250", "line 3: CRE needs"),
        ("00:02:00>ALT A1 high", "line 3: 'HIGH' is no altitude"),
        ("00:02:00>SPD A1 nan", "line 3: 'NAN' is no speed"),
        ("00:02:00>ADDWPT A1 95 0", "line 3: 95, 0 is no latitude"),
        ("00:02:00>ADDWPT A1 -30 100", "line 3: .* 2,000 km"),
        ("09:00:00>HDG A1 0", "line 3: by now .* 2,000 km"),
        ("00:02:00>CRE C,B738,52,-3,0,FL300,250\n" * 4095, "4097 aircraft"),
    ],
    ids=range(9),
)
def test_faults_name_their_line(read, line, cause):
    with pytest.raises(InputError, match=cause):
        read(CLEAN + line)


def test_blueskys_own_scenarios_are_read(shared):
    counts = {path.name: len(read_scn(path)["flights"]) for path in (shared / "data" / "traffic").iterdir()}
    assert counts.pop("amanscen.scn") > 200 and sorted(counts.values()) == [2, 8, 12, 16]
