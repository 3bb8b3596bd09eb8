import math

import jax
import numpy as np
import pytest

from alula import InputError
from alula.core.spatial import Vec
from alula.tasks.perception.race.track import Track, split_s
from alula.tasks.perception.race.track_files import read_track

TOML = """
[[gate]]
position = [0, 0, 1.5]
yaw = 0.0
[[gate]]
position = [8, 4, 2.25]
yaw = 1.5707963
opening = [1.2, 1.6]
"""
TOGT = """
initState: {pos: [-5, 0, 1.5]}
orders: [A, B]
A: {type: RectanglePrisma, position: [0, 0, 1.5], rpy: [0, -90, 0], width: 2.4, height: 2.4, marginW: 0.8, marginH: 0.8}
B: {type: RectanglePrisma, position: [8, 4, 2.25], rpy: [0, -90, 90], width: 2, height: 2.4, marginW: 0.8, marginH: 0.8}
"""


@pytest.fixture
def read(tmp_path):
    def read(name, text):
        (path := tmp_path / name).write_text(text)
        return Track.parse(read_track(path), name)

    return read


def geometry(track):
    return np.array([*track.origin, *np.ravel(jax.tree.leaves([track.gates().corners(), track.gates().border]))])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "x,y,z,yaw,width\n0,0,1.5,0,\n8,4,2.25,1.5707963,1.2\n"),
        ("a.csv", "My track\n\nGate;Z (cm);X;Y;Heading (deg);Width\n1;150;0;0;0;1,6\n\n2;225;8;4;90;1,2\n"),
        ("a.csv", "name,x,y,z,yaw,width,Remarks\nsummit,0,0,1.5,0,,new\nlast,8,4,2.25,1.5707963,1.2,\n"),
        ("a.yaml", TOGT),
        ("a.YML", TOGT.replace("[0, -90, 90]", "[0, 90, 90]")),  # the planner's gates have no direction
    ],
)
def test_every_format_gives_the_same_track(read, name, text):
    got, wanted = (np.sort(geometry(track)) for track in (read(name, text), read("a.toml", TOML)))
    np.testing.assert_allclose(got, wanted, atol=1e-5)
    np.testing.assert_allclose(
        np.array([*read(name, text).gates().attitude.rotate(Vec(1, 0, 0))])[:2], np.eye(2), atol=1e-5
    )


def test_the_published_file_is_the_default_track(shared):
    track = Track.parse(read_track(shared / "data/race-tracks/togt_race_uzh_19g.yaml"), "file")
    np.testing.assert_allclose(geometry(track), geometry(split_s()), atol=1e-5)
    assert (len(track.gates().width), len(track.frames().width)) == (19, 7)


def test_gates_without_a_yaw_face_along_the_laps(read):
    square = "".join(f"[[gate]]\nposition = [{x}, {y}, 2]\n" for x, y in ((5, 0), (0, 5), (-5, 0), (0, -5)))
    track = read("a.toml", "passes = 6\n" + square)
    turns = np.exp(1j * np.array([gate.yaw for gate in track.gate]))
    np.testing.assert_allclose(turns, [1j, -1, -1j, 1], atol=1e-6)
    assert track.gates().centre.y.tolist() == [0, 5, 0, -5, 0, 5]
    assert Track.parse(track.model_dump(mode="json", exclude_none=True), "recipe") == track


def test_a_gate_that_is_listed_again_has_one_plane(read):
    laps = read("a.csv", "x,y,z\n" + "5,0,2\n0,5,2\n-5,0,2\n0,-5,2\n" * 2).gate
    assert [gate.yaw for gate in laps[:4]] == [gate.yaw for gate in laps[4:]]
    out, _, back = read("a.csv", "x,y,z,yaw\n0,0,2,0.2\n9,3,2,1\n0,0,2,\n").gate
    assert out.yaw - back.yaw == pytest.approx(math.pi)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "x,y\n1,2\n", "no column z"),
        ("a.csv", "x,y,z\n1,2,1\n3,,1\n", "gate 2 has no y"),
        ("a.csv", "x,y,z,yaw\n1,2,1,90\n", r"yaw \(deg\)"),
        ("a.csv", "x,y,z,widht\n1,2,1,2\n", "did you mean 'width'"),
        ("a.csv", "x,y,z\n1,2,1\n3,5,2,5,1\n", "5 cells under 3 names"),
        ("a.csv", "name,x,y,z\nA,1,2,1\nB,5,2,1\nTotal,6,4,2\n", "line 4 begins with 'Total'"),
        ("a.csv", "x,y,z,yaw\n1,2,1,0\n9,2,1,0\n1,2,1,1\n", "gate 3 is in the place of gate 1"),
        ("a.csv", "x,y,z\n", "it needs a row of column names"),
        ("a.csv", "x,y,z\n1,2,-1\n", "not above the ground"),
        ("a.csv", "x,y,z\n1,2,1\n1,2,1\n", "same place"),
        ("a.csv", "x,y,z\n1,2,1\n1000,2,1\n", "limit is 300"),
        ("a.csv", "x,y,z\n" + "1,2,1\n5,2,1\n" * 51, "100 gates"),
        ("a.csv", "x,y,z\n" + "1,2,1\n" * 200_000, "1 MB"),
        ("a.toml", TOML.replace("1.5707963", "90"), "yaw"),
        ("a.toml", TOML + "velocity = [1, 0, 0]", "stand still"),
        ("a.yaml", TOGT.replace("[A, B]", "[A, C]"), "names 'C'"),
        ("a.yaml", TOGT.replace("RectanglePrisma", "SingleBall"), "Only rectangles"),
        ("a.yaml", TOGT.replace("1.5]}", "1.5], vel: [3, 0, 0]}"), "starts in a hover"),
        ("a.yaml", "orders: [", "not valid YAML"),
        ("a.yaml", "", "should be a table"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_files_are_refused_by_cause(read, name, text, message):
    with pytest.raises(InputError, match=message):
        read(name, text)


def test_a_vehicle_that_does_not_fit_is_refused(read):
    track = read("a.toml", TOML)
    track.admit(0.59)
    with pytest.raises(InputError, match=r"gate 2: an opening of 1\.2 m"):
        track.admit(0.6)
    assert math.isclose(track.origin[0], -5)
    with pytest.raises(InputError, match="too near a gate's frame"):
        read("a.toml", "start = [0.1, 1, 1.5]" + TOML).admit(0.2)
