import csv

import jax
import numpy as np
import pytest

import alula
from alula.core.errors import InputError
from alula.tasks.operations.engines.folds import first_below, study
from alula.tasks.operations.engines.histories import FOLDS, EnginesSettings, History, Scenario, histories
from alula.tasks.operations.engines.reading import read_scenario

ENGINES = histories(EnginesSettings(engines=20).chosen(), failed=True)
HEADER = ",".join(["engine", "cycle", "setting 1", *(f"sensor {number + 1}" for number in range(12))])
BRIEF = {"updates": 8, "worlds": 64}
SMALL = "unit,cycle,s1,s2\n1,1,10.5,7\n1,2,10.25,8\n2,1,11.5,7\n2,2,11.75,9\n"


def text_of(engines):
    rows = (
        ",".join([engine.name, *(f"{value:.3f}" for value in row)])
        for engine in engines
        for row in np.column_stack(engine[1:])
    )
    return "\n".join([HEADER, *rows])


def trained(folder, engines):
    (path := folder / "engines.csv").write_text(text_of(engines))
    return alula.train("engines", scenario=path, settings=BRIEF, out=folder / "run")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("engines"), ENGINES)


@pytest.fixture
def read(tmp_path):
    def scenario(text):
        (path := tmp_path / "engines.txt").write_text(text, encoding="utf-8")
        return Scenario.parse(read_scenario(path), str(path))

    return scenario


def test_each_engine_is_scored_once_and_sensors_beat_a_fixed_age(run):
    scores, lives = run.evaluation, sum(engine.cycles[-1] for engine in ENGINES)
    ours = scores.policy.metrics
    assert "every engine is taken to have failed" in scores.warnings[0]
    assert scores.policy.episodes == 20 and scores.bounds["foresight"] == pytest.approx(20 / (lives - 20))
    assert ours["cost_per_cycle"] == pytest.approx((1 + 9 * ours["failed"]) / (lives / 20 - ours["unused_cycles"]))
    assert ours["cost_per_cycle"] < 0.8 * scores.baselines["fixed age"].metrics["cost_per_cycle"]


def test_nothing_of_a_scored_engine_reaches_its_fold(run, tmp_path):
    changed = [
        each._replace(cycles=2 * each.cycles, sensors=each.sensors[::-1]) if place % FOLDS == 0 else each
        for place, each in enumerate(ENGINES)
    ]
    runs = run, trained(tmp_path, changed)

    def learned(run, number):
        fold = study(run.recipe.task.settings).folds[number]
        parts = fold.health, fold.threshold, fold.age, run.policy.network.folds[number]
        return np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(parts)])

    np.testing.assert_array_equal(*(learned(each, 0) for each in runs))
    assert not np.allclose(*(learned(each, 1) for each in runs))


def test_a_prediction_uses_no_later_reading(run):
    health, engine = study(run.recipe.task.settings).folds[0].health, ENGINES[0]
    for count in (1, 10, 90):
        earlier = engine._make([engine.name, *(part[:count] for part in engine[1:])])
        np.testing.assert_allclose(health.outlook(earlier), health.outlook(engine)[:count], atol=1e-8)


def test_a_change_after_the_last_reading_comes_too_late():
    assert first_below(np.array([5, 3, 4, 1, 0]), np.array([9, 3, 1, 0])).tolist() == [0, 1, 3, 4]


def test_a_plan_changes_the_worn_engine_and_keeps_its_name_as_text(run, tmp_path):
    worn, young = histories(EnginesSettings(engines=10, fleet=1).chosen(), failed=True)[:2]
    serving = [
        worn._make(["=<i>1", *(part[:-2] for part in worn[1:])]),
        young._make(["B", *(p[:40] for p in young[1:])]),
    ]
    (path := tmp_path / "serving.csv").write_text(text_of(serving))
    run.plan(path, tmp_path / "plan.csv", report=tmp_path / "plan.html")
    rows = list(csv.DictReader((tmp_path / "plan.csv").read_text().splitlines()))
    assert [(row["engine"], row["decision"]) for row in rows] == [("'=<i>1", "change"), ("B", "fly")]
    assert int(rows[1]["change_in_cycles"]) > 30 and "=<i>" not in (tmp_path / "plan.html").read_text()
    path.write_text(SMALL)
    with pytest.raises(InputError, match="learned from other columns"):
        run.plan(path, tmp_path / "other.csv")


@pytest.mark.parametrize(
    ("kept", "zero", "message"),
    [
        (slice(80, 90), 0, "'E001' begin at cycle 81"),
        (slice(0, 90, 5), 0, "'E001' .* every 5 cycles"),
        (slice(90), 273, "'sensor 1' reads about 2"),
    ],
)
def test_a_plan_refuses_a_history_unlike_those_learned_from(run, tmp_path, kept, zero, message):
    _, cycles, conditions, sensors = ENGINES[0]
    engine = History("E001", cycles[kept], conditions[kept], sensors[kept] - zero)
    (path := tmp_path / "serving.csv").write_text(text_of([engine]))
    with pytest.raises(InputError, match=message):
        run.plan(path, tmp_path / "plan.csv")


@pytest.mark.parametrize("name", ["RUL (cycles)", "rul_clipped", "Cycles remaining", "cycles_left", "failure cycle"])
def test_a_column_that_gives_the_answer_is_no_sensor(read, name):
    header, *rows = SMALL.splitlines()
    assert read("\n".join([f"{header},{name}", *(f"{row},3" for row in rows)])) == read(SMALL)


def test_files_as_people_save_them_are_read_alike(read):
    header, *rows = SMALL.splitlines()
    saved = "Test cell\n\n" + "\r\n\r\n".join(["Unit Number,Cycles,Sensor_1,Sensor_2", *rows[::-1]])
    told = "\n".join([f"{header},RUL", *(f"{row},3" for row in rows)])
    for text in (saved.replace(",", ";").replace(".", ","), "  \n".join(rows).replace(",", " "), told):
        assert read(text) == read(SMALL)


@pytest.mark.parametrize("name", ["failed", "Failure", "event"])
def test_engines_in_service_are_not_learned_from(read, name):
    scenario = read(f"unit,cycle,s1,{name}\n1,1,3,0\n1,2,4,1\n2,1,3,0\n")
    assert [[each.name for each in histories(scenario, failed)] for failed in (True, False)] == [["1"], ["2"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SMALL.replace("10.25", "hot"), "row 3, column 's1'"),
        (SMALL.replace("10.5", ""), "row 2, column 's1'"),
        (SMALL.replace("2,2,", "2,1,"), "row 5.*also in row 4"),
        (SMALL.replace("cycle", "when"), "no column for the cycle"),
        (SMALL.replace("unit,cycle", "motor,flight"), "name them 'engine' and 'cycle'"),
        (SMALL.replace("s2", "Censored"), "in place of 'Censored', give a column 'failed'"),
        ("1 1 5 6\n1 2 5\n", "row 2 has 3 values"),
        ("1 1 5\n" * 250_001, "more than 250,000 rows"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_refused_with_its_row_and_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.slow
def test_fd001_costs_within_a_tenth_of_foresight(shared, tmp_path):
    scores = alula.train("engines", scenario=shared / "data/engines/train_FD001.txt.gz", out=tmp_path).evaluation
    assert scores.bounds["foresight"] == pytest.approx(0.00487, abs=5e-6)
    assert scores.policy.metrics["cost_per_cycle"] < 1.1 * scores.bounds["foresight"]
