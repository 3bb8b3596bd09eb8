import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from alula import InputError
from alula.tasks.mission.maps.chart import Chart, barriers, home_of
from alula.tasks.mission.maps.files import read_site
from alula.tasks.mission.maps.grid import Grid, length
from alula.tasks.mission.maps.site import Place, Site, to_degrees, to_metres
from benchmarks.survey import length_errors

MAP = "type octile\nheight 3\nwidth 4\nmap\n..@.\n.T@.\n..G@\n"


@pytest.mark.parametrize(("name", "every"), [("arena", 1), ("Berlin_0_256", 40)])
def test_a_star_gives_the_published_lengths(shared, name, every):
    assert length_errors(shared / "data" / "maps" / f"{name}.map", every).max() < 1e-3


@given(st.integers(0, 10_000))
def test_a_star_agrees_with_dijkstra_and_cuts_no_corner(seed):
    passable = np.random.default_rng(seed).random((9, 14)) > 0.25
    passable[0, 0] = passable[-1, -1] = True
    grid, ends = Grid(passable), [(0, 0), (8, 13)]
    path = grid.path(*ends)
    assert (np.inf if path is None else length(path)) == pytest.approx(grid.lengths(ends)[0, 1])
    if path is not None:
        assert passable[path[1:, 0], path[:-1, 1]].all() and passable[path[:-1, 0], path[1:, 1]].all()


@given(st.floats(-80, 80), st.floats(-180, 180), st.floats(-1e4, 1e4), st.floats(-1e4, 1e4))
def test_degrees_and_metres_undo_each_other(latitude, longitude, east, north):
    origin = latitude, longitude
    assert to_metres(to_degrees(np.array([east, north]), origin), origin) == pytest.approx([east, north], abs=1e-5)


def test_a_degree_has_its_known_length():
    assert to_metres(np.array([46.0, 11.0]), (45.0, 10.0)) == pytest.approx([78_847, 111_132], abs=1)


def test_a_path_goes_round_what_is_in_the_way(farm):
    chart = Chart(farm.shape(farm.fence), barriers(farm, 30.0), 8.0)
    path = chart.path(np.array([100.0, 100.0]), np.array([100.0, 400.0]))
    assert 300 < length(path) < 400 and shapely.LineString(path).distance(chart.legal.boundary) >= 8
    assert chart.path(np.array([0.0, 0.0]), np.array([100.0, 230.0])) is None
    assert ["mast" in name for name in barriers(farm, 30.0)].count(True) == 1


def test_a_movingai_map_is_its_largest_region_with_north_up(tmp_path):
    (tmp_path / "a.map").write_text(MAP)
    (tmp_path / "b.MAP").write_bytes(b"\xef\xbb\xbf" + MAP.replace("\n", " \r\n").encode() + b"\r\n")
    table = read_site(tmp_path / "a.map")
    fence = shapely.from_wkt(table["fence"])
    assert table == read_site(tmp_path / "b.MAP") and fence.area == 6 and fence.covers(shapely.box(2, 0, 3, 1))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("t 3", "t 4", "has 3 rows"), (".T@.", ".T@", "row 2"), ("G", "?", "row 3"), ("h 4", "h 5000", "1024")],
)
def test_a_bad_map_is_refused(tmp_path, old, new, message):
    (tmp_path / "a.map").write_text(MAP.replace(old, new))
    with pytest.raises(InputError, match=message):
        read_site(tmp_path / "a.map")


def test_geojson_as_other_programs_spell_it(farm, edited):
    def respell(features):
        spellings = {"fence": "GeoFence", "home": "Launch point", "no-fly": "No_Fly_Zone"}
        for feature in features:
            old = feature["properties"]
            feature["properties"] = {key.title(): value for key, value in old.items() if key not in ("kind", "height")}
            feature["properties"] |= {"type": spellings.get(old.get("kind")), "height_m": str(old.get("height", ""))}
        features[1]["geometry"]["coordinates"].append(71.0)

    assert Site.parse(read_site(edited(respell)), "") == farm


def _swap_axes(features):
    features[2]["geometry"]["coordinates"] = [512_000, 5_780_000]


def _cross(features):
    ring = features[0]["geometry"]["coordinates"][0]
    ring[1], ring[3] = ring[3], ring[1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda features: features.pop(0), '"kind": "fence"'),
        (lambda features: features.pop(1), '"kind": "home"'),
        (lambda features: features.append(features[2]), "same name"),
        (lambda features: features[-2]["properties"].update(kind="no-flie"), "did you mean 'no-fly'"),
        (lambda features: features[2]["properties"].update(kind="no-fly"), "radius"),
        (lambda features: features[2]["properties"].update(height="tall"), r"north mast\): height"),
        (lambda features: features[2].update(geometry=None), "no usable geometry"),
        (lambda features: features[1]["geometry"].update(coordinates=[-1.2, 52.2]), "outside the fence"),
        (_swap_axes, "longitude, then latitude"),
        (_cross, "self-intersection"),
    ],
)
def test_a_bad_site_is_refused(edited, change, message):
    with pytest.raises(InputError, match=message):
        read_site(edited(change))


@pytest.mark.parametrize(
    "properties", [{"kind": "No-go area"}, {"type": "restricted airspace"}, {"category": "No Fly Zone"}]
)
def test_a_no_fly_area_does_not_pass_for_a_place_to_visit(edited, properties):
    path = edited(lambda features: features[14].update(properties={"name": "farmhouse", **properties}))
    assert [place.name for place in read_site(path)["places"] if place.no_fly] == ["farmhouse"]


@pytest.mark.parametrize(
    ("index", "properties", "message"),
    [
        (2, {"name": "mast", "Height (ft)": 130}, "give 'height', in metres"),
        (2, {"name": "mast", "heigth": 40}, "give 'height', in metres"),
        (0, {"kind": "fence", "max_altitude_ft": 100}, "give 'ceiling', in metres"),
        (13, {"name": "Boundary"}, "second fence"),
    ],
)
def test_a_limit_is_not_lost_to_its_spelling(edited, index, properties, message):
    with pytest.raises(InputError, match=message):
        read_site(edited(lambda features: features[index].update(properties=properties)))


def test_home_is_not_under_a_wire_that_the_cruise_would_clear(farm):
    wire = "GEOMETRYCOLLECTION (LINESTRING (-50 1, 50 1), POLYGON ((50 0, 52 0, 52 2, 50 0)))"
    site = farm.model_copy(update={"places": (Place(name="wire", shape=wire, height=12.0),)})
    assert not Chart(site.shape(site.fence), barriers(site, 10.0), 8.0).holds(shapely.Point(0, 0))
    with pytest.raises(InputError, match="home is too near 'wire'"):
        home_of(site, Chart(site.shape(site.fence), barriers(site, 30.0), 8.0))
