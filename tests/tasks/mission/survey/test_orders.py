import json
import sys
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

import alula
from alula.core.task import as_arrays
from alula.tasks.mission.maps.site import to_metres
from alula.tasks.mission.orders import models
from alula.tasks.mission.orders.order import Order, Step, Unclear
from alula.tasks.mission.orders.planning import OrderSettings, route_of
from alula.tasks.mission.orders.reading import read_order
from alula.tasks.mission.orders.words import words_of
from alula.tasks.mission.routes.aircraft import Aircraft
from alula.tasks.mission.routes.check import faults, fly_route
from benchmarks.labelled_orders import labelled, same
from benchmarks.mission import breaches, first_choices

ORDER = "inspect the north mast, then map field B, stay under 30 m"


def literal(messages, schema):
    """A stand-in for a model. It picks the label that a phrase has as a word, or else the first that is offered."""
    answer = {}
    for name, field in schema["properties"].items():
        if name == "sequence":
            answer[name] = field["items"]["enum"][::-1]
        else:
            options = {text: each["enum"] for text, each in field["properties"].items()}
            answer[name] = {
                text: min(each, key=lambda label, text=text: label not in text) for text, each in options.items()
            }
    return json.dumps(answer)


@pytest.fixture
def server(monkeypatch):
    """One of our own, on loopback."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            mock.requests.append((self.path, self.headers["Authorization"], body["model"]))
            content = mock.content or literal(body["messages"], body["response_format"]["json_schema"]["schema"])
            self.send_response(mock.status)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": {"content": content}}]}).encode())

        def log_message(self, *_):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as mock:
        mock.requests, mock.status, mock.content = [], 200, None
        mock.options = "--server", f"http://127.0.0.1:{mock.server_port}/v1/", "--model", "mock"
        Thread(target=mock.serve_forever, args=[0.01], daemon=True).start()
        yield mock
        mock.shutdown()


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("30m", 30),
        ("100 FT", 30.48),
        ("2,5 km", 2500),
        ("a hundred and twenty-five metres", 125),
        ("36 km/h", 10),
        ("4 meters per second", 4),
        ("half a minute", 30),
        ("40 %", 0.4),
    ],
)
def test_numbers_are_read_with_their_units(text, value):
    assert [word.quantity.value for word in words_of(text) if word.quantity] == [pytest.approx(value)]


@pytest.mark.parametrize(
    ("text", "steps", "rest"),
    [
        (ORDER, "inspect north mast, map field B", {"ceiling": 30}),
        ("map fields C and A", "map field C, map field A", {}),
        ("inspect the southern and the northern mast", "inspect south mast, inspect north mast", {}),
        ("1. visit the shed, 2. inspect every mast", "visit barn, inspect north mast, inspect south mast", {}),
        ("visit the tower and inspect it, then return", "inspect water tower", {}),
        ("map field A after you visit the pond", "visit pond, map field A", {}),
        ("before you visit the pond, map field A", "map field A, visit pond", {}),
        ("finish with a map of field A, having visited the pond", "visit pond, map field A", {}),
        ("map field A between 20 m and 40 m", "map field A", {"floor": 20, "ceiling": 40}),
        ("inspect the barn, not the pond", "inspect barn", {"avoid": ("pond",)}),
        ("map field A, never below 40 m", "map field A", {"floor": 40}),
        ("map field A, and don't go above 40 m", "map field A", {"ceiling": 40}),
        ("map field A, nothing above 30 m", "map field A", {"ceiling": 30}),
        ("map field A, and refrain from flying above 30 m", "map field A", {"ceiling": 30}),
        ("map field A with the unit under 30 m", "map field A", {"ceiling": 30}),
        ("map field A, keep 30 m from the pond", "map field A", {"avoid": ("pond",), "distance": 30}),
        ("map field A, none of this matters", "map field A", {"ignored": ("none of this matters",)}),
        ("visit the barn, 20 m away from the pond", "visit barn", {"avoid": ("pond",), "distance": 20}),
    ],
)
def test_an_order_is_grounded(farm, text, steps, rest):
    wanted = Order(tuple(Step(*step.split(" ", 1)) for step in steps.split(", ")), **rest)
    assert read_order(text, farm, literal) == wanted


VOCABULARY = "map inspect visit hover the a and , . then before after not it field fields A B both masts north barn for"


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*VOCABULARY.split(), "20 m", "5 s", "go", "return"]), min_size=1, max_size=12))
def test_any_words_give_a_plan_of_real_places_or_a_refusal(farm, words):
    with suppress(Unclear):
        order = read_order(" ".join(words), farm, literal)
        assert {step.place for step in order.steps} <= {"home", *(place.name for place in farm.places)}


def test_each_hover_has_its_own_time(farm):
    order = read_order("for 20 s hover at the pond, then visit the barn and wait a minute", farm, literal)
    assert order.steps == (Step("hover", "pond", 20), Step("hover", "barn", 60))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("inspect the mast", "'north mast' or 'south mast'"),
        ("map a field", "could be 'field A'"),
        ("inspect the radio tower", "names no place"),
        ("map field A, then inspect the silo", "'then inspect the silo' names no place"),
        ("map field A and inspect the silo at 20 m", "names no place"),
        ("map field D at 20 m, then visit the pond", "names no place"),
        ("map fields A and D", "'and D' names no place"),
        ("inspect the barn and the silo", "'and the silo' names no place"),
        ("visit the pond, staying within 50 m of the barn", "no place for"),
        ("spray field A", "not among"),
        ("map field A under 30", "with a unit"),
        ("map field A and stay low", "give a height"),
        ("hover at the pond", "for how long"),
        ("visit the barn or the pond", "choice"),
        ("visit the barn, avoid the shed", "both"),
        ("map field A under 30 m, and field B under 50 m", "more than one ceiling"),
        ("map field A, flying above 30 m is forbidden", "'forbidden'"),
        ("map field A avoiding the school under 30 m", "'avoiding'"),
        ("map field A keeping clear of the road", "'clear of'"),
        ("map field A, the pond must not be mapped", "'not'"),
        ("map field A, avoid the pond, keep 50 m from the school", "'from'"),
        ("do not go above 30 m inspecting the barn, then map field A", "comma"),
        ("map field A under thirty", "in digits"),
        ("map field A at one point five m/s", "in digits"),
        ("map field A at 300 feet per minute", "in digits"),
        ("map field A under 90 m AMSL", "above home"),
        ("hover 10 m above the barn for 20 s", "above home"),
        ("map field A, stay north of the pond", "'north of'"),
        ("map field A at least 5 m/s", "top speed"),
        ("map field A using at most 30% of the battery", "to land with"),
        ("map field A with 80% overlap", "to land with"),
        ("map field A by noon", "in minutes"),
        ("first visit the barn, then inspect the pond, and last inspect the barn", "when to be at 'barn'"),
        ("put out the fire at the barn", "not among"),
    ],
)
def test_an_unclear_order_is_refused_with_the_reason(farm, text, reason):
    with pytest.raises(Unclear, match=reason):
        read_order(text, farm, literal)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("visit the windmill", "outside the fence"),
        ("inspect the farmhouse", "no-fly"),
        ("map the woodland", "battery is empty"),
        ("hover at the pond for 15 minutes", "must be left"),
        ("visit the pond at an exact 150 m", "ceiling of 100 m"),
        ("visit the pond under 500 m and above 110 m", "no room"),
        ("visit the main gate, deadline 1 minute", "and has 1:00"),
    ],
)
def test_an_infeasible_order_is_refused_and_writes_nothing(farm_file, tmp_path, text, reason):
    result = alula.mission(text, farm_file, model=literal, out=tmp_path / "a.plan")
    assert result.refusal == "infeasible" and reason in result.plan.verdict and not list(tmp_path.iterdir())


def test_the_flight_catches_what_the_planner_missed(farm):
    settings = OrderSettings()
    aircraft = as_arrays(Aircraft.of(alula.load_airframe("x500"), settings))
    route, chart = route_of(Order((Step("visit", "pond"),)), farm, aircraft, settings)

    def found(ceiling=100.0, way=route.stages[0].way, **changes):
        changed = route._replace(stages=[route.stages[0]._replace(way=np.array(way)), route.stages[1]], **changes)
        return " ".join(faults(fly_route(aircraft, changed, settings, 0), aircraft, chart, ceiling, 0.1))

    assert not found() and "above the ceiling" in found(ceiling=30.0)
    assert "leaves the fence" in found(way=[[-520.0, 0.0]]) and "farmhouse" in found(way=[[130.0, 320.0]])
    assert "cannot follow" in found(way=[[9000.0, 0.0]], speed=120.0)
    trial = fly_route(aircraft, route, settings, 0)
    sunk = trial._replace(positions=trial.positions - [0, 0, 4])
    assert "sinks" in faults(sunk, aircraft, chart, 100.0, 0.1)[0]


def test_the_command_with_a_server(command, server, farm, farm_file, tmp_path, monkeypatch):
    monkeypatch.setenv(models.KEY, "secret")
    status, output, _ = command("mission", ORDER, "--site", farm_file, *server.options, "--json", "--out", "a.plan")
    result = json.loads(output)
    assert status == 0 and server.requests == [("/v1/chat/completions", "Bearer secret", "mock")]
    assert result["order"]["ceiling"] == 30 and 27 < result["flights"][0]["highest"] < 30
    assert not breaches(tmp_path / "a.plan", farm_file)

    items = json.loads((tmp_path / "a.plan").read_text())["mission"]["items"]
    look, ahead, begin, end = (index for index, item in enumerate(items) if item["command"] in (195, 197, 206))
    ring, lanes = (
        shapely.LineString(to_metres(np.array([item["params"][4:6] for item in part]), farm.origin))
        for part in (items[look + 1 : ahead], [items[begin - 1], *items[begin + 1 : end]])
    )
    mast, field = (farm.shape(farm.places[index].shape) for index in (0, 3))
    assert ring.convex_hull.contains(mast) and 12 < ring.distance(mast) < 15
    assert field.intersection(lanes.buffer(0.7 * 0.6 * 27)).area > 0.98 * field.area


def test_exit_codes(command, server, farm_file):
    def run(order, *more):
        return command("mission", order, "--site", farm_file, *server.options, *more)

    status, output, errors = run("inspect the mast", "--json")
    assert status == 2 and json.loads(output)["refusal"] == "unclear" and "say which" in errors
    status, output, _ = run("visit the windmill")
    assert status == 1 and "outside the fence" in output
    assert "did you mean 'mission.wind'" in run(ORDER, "--set", "wnid=3")[2]
    server.content = "__import__('os')"
    assert run(ORDER)[0] == 2 and "does not fit the schema" in run(ORDER)[2]
    server.status = 401
    assert models.KEY in run(ORDER)[2]


def test_a_users_words_stay_text_in_the_page(edited, tmp_path):
    name = "</script><b>tank"
    site = edited(lambda features: features[9]["properties"].update(name=name, aliases="tank"))
    assert alula.mission("visit the tank <i>", site, model=literal, report=tmp_path / "a.html").passed
    page = (tmp_path / "a.html").read_text()
    assert name not in page and "tank <i>" not in page and "&lt;/script&gt;&lt;b&gt;tank" in page


def test_a_local_model_says_what_to_install(farm_file, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(alula.InputError, match=r"\[language\]"):
        alula.mission(ORDER, farm_file, model=models.Local())


@pytest.mark.slow
def test_the_default_model_reads_orders(farm):
    pytest.importorskip("llguidance")
    pytest.importorskip("transformers")
    cases = list(labelled("development"))[:16]

    def right(model):
        return sum(same(read_order(case.text, farm, model), case.order) for case in cases)

    assert right(models.Local()) >= 14 > right(first_choices)
