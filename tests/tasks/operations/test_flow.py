import csv
from itertools import product

import jax
import numpy as np
import pytest

import alula
from alula import InputError
from alula.assess.scores import play
from alula.core.conformance import require_protocol
from alula.core.rollout import reset
from alula.tasks.operations.flow import schedules
from alula.tasks.operations.flow.audit import Audit
from alula.tasks.operations.flow.days import HOUR, NEVER, PERIOD, PERIODS, peaks
from alula.tasks.operations.flow.optima import hindsight, programmed
from alula.tasks.operations.flow.rationing import ByDistance, BySchedule
from alula.tasks.operations.flow.seasons import Learned, OnTime, Trials, fly, season_of, trials
from alula.tasks.operations.flow.settings import FlowSettings
from alula.tasks.operations.flow.task import Flow
from alula.tasks.operations.flow.weather import PAST, Caution, slots

KEYS = np.random.default_rng(7).integers(2**32, size=(2000, 2), dtype=np.uint32)
PLAIN = "date,carrier,flight,origin,destination,departure,arrival,duration,sectors\n"
CLEAN = PLAIN + (
    "2024-01-15,=AA,0084,JFK,BOS,13:00,14:10,70,ZBW@30\n"
    "2024-01-15,<b>B6,12,LAX,BOS,05:00,14:05,335,\n"
    "2024-01-15,=AA,7,MIA,BOS,21:00,00:00,180,ZNY@120 ZBW@150\n"
    "2024-01-15,DL,9,BOS,ATL,08:00,11:00,180,\n"
)


def season(tmp_path, text, **settings):
    (path := tmp_path / "schedule.csv").write_text(text)
    return season_of(FlowSettings(scenario=schedules.read_schedule(path), **settings))


def figures(rule, climate, episodes):
    return Audit.of(episodes, fly(rule, climate, episodes)).figures(3.0)


@pytest.fixture(scope="module")
def policy():
    return alula.load("builtin:flow").policy


def test_the_generator_is_as_documented():
    timetable, climate, days, practice = season_of(FlowSettings())
    assert (len(timetable.carriers), days.departure.shape[1]) == (6, 775)
    assert peaks(timetable)[0] == 52 == 1.3 * climate.reduced[0] and climate.normal[0] == 60
    assert not (days.departure[:, None] == practice.departure).all(-1).any()


@pytest.mark.parametrize("growth", [0.5, 1.0])
def test_forecasts_are_unbiased_and_have_the_stated_error(growth):
    _, climate, days, _ = season_of(FlowSettings(flights=40, start=4, end=20, error_growth=growth))
    start = trials(climate, days, KEYS).weather.forecasts.start[..., 0]
    errors = PERIOD * ((start == PAST).argmax(1) - start[:, 0])
    assert abs(errors.mean()) < 10 and errors.std() == pytest.approx(60, rel=0.1)


def test_any_hour_holds_exactly_the_hourly_rate():
    rates, periods = np.arange(70.0)[:, None], np.arange(3, 3 + HOUR)
    assert np.array_equal(slots(rates, periods).sum(1), rates[:, 0])


def test_no_rule_breaks_a_limit_or_beats_hindsight(policy):
    _, climate, days, _ = season_of(FlowSettings(flights=120, sectors=3))
    episodes = trials(climate, days, KEYS[:4])
    least = [PERIOD * hindsight(day, weather.capacity, 3.0) for day, weather in map(episodes.at, range(4))]
    results = [figures(rule, climate, episodes) for rule in (OnTime(), Learned(policy), BySchedule(Caution()))]
    flown = jax.tree.map(lambda leaf: leaf[None], programmed(climate, *episodes.at(0), 3.0))
    for result in [*results, Audit.of(episodes.at(slice(1)), flown).figures(3.0)]:
        assert result["success"].all() and (result["cost"] >= np.array(least[: len(result["cost"])]) - 1e-3).all()
    assert all(result["cost"].sum() < 0.8 * results[0]["cost"].sum() for result in results[1:])


def test_the_audit_sees_an_early_departure_and_a_full_airport():
    _, climate, days, _ = season_of(FlowSettings(flights=120))
    episodes = trials(climate, days, KEYS[:4])
    flown = fly(OnTime(), climate, episodes)
    crowded = flown._replace(crossed=np.where(flown.crossed < NEVER, 100, NEVER))
    for broken, name in ((flown._replace(left=flown.left - 1), "early_departures"), (crowded, "over_capacity")):
        result = Audit.of(episodes, broken).figures(3.0)
        assert (result[name] > 100).all() and not result["success"].any()


def test_with_sure_forecasts_every_rationing_is_as_good_as_hindsight(policy):
    _, climate, days, _ = season_of(FlowSettings(flights=120, forecast_error=0, rate_error=0, start=10, end=15))
    episodes = trials(climate, days, KEYS[:4])
    least = [PERIOD * hindsight(day, weather.capacity, 3.0) for day, weather in map(episodes.at, range(4))]
    for rule in (Learned(policy), BySchedule(Caution()), ByDistance(Caution())):
        result = figures(rule, climate, episodes)
        assert result["cost"] == pytest.approx(least) and min(least) > 0 and not result["airborne_holding"].any()
    landings = fly(BySchedule(Caution()), climate, episodes).crossed[:, :-1]
    assert (np.diff(landings) >= 0).all()  # in the order of the schedule


def test_quiet_sectors_never_strand_a_flight(tmp_path):
    _, climate, days, _ = season(tmp_path, CLEAN.replace("00:00,180", "23:50,170"))
    assert figures(ByDistance(Caution()), climate, trials(climate, days, KEYS[:4]))["success"].all()


def test_hindsight_matches_a_search_of_all_delays(tmp_path):
    rows = "".join(f",A,{n},X,BOS,10:00,11:00,60,{'Z@15' * (n < 2)}\n" for n in range(3)).replace(
        "\n,", "\n2024-01-01,"
    )
    _, climate, days, _ = season(tmp_path, f"{PLAIN}2024-01-01{rows}")
    day, capacity = trials(climate, days, KEYS[:1]).at(0).days, np.ones((PERIODS, 2))
    capacity[42:47, 1] = capacity[45, 0] = 0

    def cost(first, second, held, third):
        sector, airport = [41 + first, 41 + second], [44 + first, 44 + second + held, 44 + third]
        fits = all(
            (np.bincount(it, minlength=PERIODS) <= capacity[:, at]).all() for at, it in enumerate((airport, sector))
        )
        return first + second + 3 * held + third if fits else np.inf

    assert hindsight(day, capacity, 3.0) == pytest.approx(min(cost(*it) for it in product(range(8), repeat=4))) == 8


@pytest.mark.slow
def test_the_agents_rewards_add_up_to_the_audited_cost(policy):
    task = Flow.of(FlowSettings(flights=120))
    require_protocol(task)
    episodes = Trials(
        *jax.tree.map(lambda leaf: np.moveaxis(leaf, -1, 0), jax.jit(reset)(task, KEYS[:4]).unpack().episode)
    )
    played = play(task, policy, KEYS[:4], PERIODS)[0]
    assert -60 * 120 * played["return"] == pytest.approx(figures(Learned(policy), task.climate, episodes)["cost"])


@pytest.mark.parametrize(
    "text",
    [
        "Schedule\n\n" + CLEAN.replace(",", ";").replace("2024-01-15", "15.01.2024").replace("00:00", "2400") + ";;;\n",
        CLEAN.replace(
            PLAIN,
            "FL_DATE,OP_CARRIER,OP_CARRIER_FL_NUM,ORIGIN,DEST,CRS_DEP_TIME,CRS_ARR_TIME,CRS_ELAPSED_TIME,sectors\n",
        )
        .replace(":", "")
        .replace("2024-01-15", "1/15/2024 12:00:00 AM"),
        CLEAN.replace("date", "Year,Month,DayofMonth")
        .replace("2024-01-15", "2024,1,15")
        .replace(",335", ",-9")
        .replace("05:00", "08:30"),
    ],
)
def test_spellings_give_the_same_days(tmp_path, text):
    clean, other = season(tmp_path, CLEAN), season(tmp_path, text)
    assert all(map(np.array_equal, clean.days, other.days)) and other.timetable.dates == ["2024-01-15"]
    assert clean.timetable.departure.tolist() == [780, 510, 1260] and clean.timetable.resources == ["BOS", "ZBW", "ZNY"]
    assert "1 of 4 flights are left out" in clean.timetable.warnings[0]


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        (CLEAN.replace("14:05", "14:65"), {}, "row 3, column 'arrival'"),
        (CLEAN.replace("ZBW@30", "ZBW"), {}, "row 2, column 'sectors'"),
        (CLEAN.replace("ZBW@30", "ZBW@80"), {}, "row 2: this flight enters a sector after"),
        (CLEAN.replace("13:00,14:10,70", "13:00,12:55,"), {}, "row 2: this flight needs its minutes"),
        (CLEAN.replace("date", "year,month,day").replace("2024-01-15", "2023,2,29"), {}, "2023-02 has no day 29"),
        ("arrival,duration\n10:00,1.5\n11:00,6.25\n", {}, "row 3, column 'duration': may be hours or minutes"),
        ("carrier,origin\nAA,JFK\n", {}, "no column of scheduled times"),
        (CLEAN, {"airport": "BOSS"}, "did you mean 'BOS'"),
        (CLEAN, {"limits": [{"name": "ZBX"}]}, "no flight crosses 'ZBX'"),
        ("arrival,duration\n" + "10:00,60\n" * 30, {"capacity": 1}, "cannot take a day's 30 flights"),
        ("arrival,duration\n" + "10:00,60\n" * 20_001, {}, "20,001 flights on one date"),
    ],
    ids=range(11),
)
def test_bad_schedules_are_refused(tmp_path, text, settings, message):
    with pytest.raises(InputError, match=message):
        season(tmp_path, text, **settings)


@pytest.mark.parametrize(
    ("name", "airport", "flights"),
    [("bts_arrivals_BOS_AA_2015-01.csv", "BOS", 862), ("bts_departures_ORD_2024-01.csv.gz", "ORD", 18_816)],
)
def test_bts_downloads_lose_no_flight(shared, name, airport, flights):
    timetable = season_of(FlowSettings(scenario=schedules.read_schedule(shared / "data/flow" / name))).timetable
    assert (timetable.resources, len(timetable.day), len(timetable.dates)) == ([airport], flights, 31)


def test_a_plan_holds_flights_for_a_closure_and_keeps_text_as_text(tmp_path):
    (path := tmp_path / "schedule.csv").write_text(CLEAN)
    settings = {"task.capacity": 8, "task.reduced": 0, "task.start": "13:00", "task.end": "15:00", "forecast_error": 0}
    planned = alula.load("builtin:flow").plan(path, tmp_path / "plan.csv", settings, report=tmp_path / "plan.html")
    rows = list(csv.DictReader(planned.paths[0].read_text().splitlines()))
    assert [(row["row"], row["carrier"], row["flight"]) for row in rows][:2] == [
        ("2", "'=AA", "0084"),
        ("3", "<b>B6", "12"),
    ]
    assert [row["controlled_departure"] for row in rows] == ["14:00", "09:30", "21:00"]
    assert "<b>B6" not in (tmp_path / "plan.html").read_text()


def test_an_overnight_flight_meets_the_mornings_weather(tmp_path):
    text = CLEAN.replace("21:00,00:00,180,ZNY@120 ZBW@150", "22:00,05:00,420,ZNY@60 ZBW@390")
    timetable = season(tmp_path, text).timetable
    assert timetable.minutes[timetable.flight == 2].tolist() == [300, 270] and timetable.departure[2] == 0
    settings = {"task.capacity": 8, "task.reduced": 0, "task.start": "4:00", "task.end": "6:00", "forecast_error": 0}
    planned = alula.load("builtin:flow").plan(tmp_path / "schedule.csv", tmp_path / "plan.csv", settings)
    row = list(csv.DictReader(planned.paths[0].read_text().splitlines()))[2]
    assert (row["scheduled_departure"], row["controlled_departure"]) == ("22:00", "23:00")


@pytest.mark.slow
def test_training_beats_the_tuned_rationings(tmp_path):
    scores = alula.train("flow", settings={"check.episodes": 512, "programme_days": 2}, out=tmp_path).evaluation
    gain = scores.gains.over["ration-by-schedule"]
    assert scores.passed and gain.mean > gain.interval and scores.bounds["hindsight"] < scores.policy.metrics["cost"]
