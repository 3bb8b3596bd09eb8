"""The policy beside the classical methods and hindsight, on the same days under the same weather."""

from typing import Any

import jax
import numpy as np

from alula.tasks.judged import Findings, Trial, tuning_keys
from alula.tasks.operations.flow.audit import Audit
from alula.tasks.operations.flow.charts import charts
from alula.tasks.operations.flow.days import PERIOD
from alula.tasks.operations.flow.rationing import RATE_ALONE, WHOLE, ByDistance, BySchedule, tune
from alula.tasks.operations.flow.seasons import Learned, OnTime, Rule, Season, fly, season_of, trials
from alula.tasks.operations.flow.weather import Caution

RATIONS: dict[str, tuple[Any, tuple[Caution, Caution]]] = {
    "ration-by-schedule": (BySchedule, WHOLE),
    "ration-by-schedule, rate alone": (BySchedule, RATE_ALONE),
    "ration-by-distance": (ByDistance, WHOLE),
}
TUNING_DAYS = 64
NOTE = (
    "Delays are minutes in a day, and cost is ground delay plus {:g} times airborne holding. Fairness is Jain's index "
    "of the carriers' mean delays, and carrier_gap their range. gap_closed is the share of the way from "
    "ration-by-schedule to hindsight, and regret the cost above hindsight's on the same days. The rationings were "
    "tuned on other weather."
)


def tuned(name: str, season: Season, airborne_cost: float, days: int) -> Rule:
    kind, search = RATIONS[name]
    keys = tuning_keys(days)
    practice = trials(season.climate, season.practice, keys)

    def cost(rule: Rule) -> float:
        return Audit.of(practice, fly(rule, season.climate, practice)).figures(airborne_cost)["cost"].mean()

    return kind(tune(lambda caution: cost(kind(caution)), *search))


def judge(trial: Trial) -> Findings:
    from alula.tasks.operations.flow.optima import hindsight, programmed  # SciPy is slow to import

    season, price, count = season_of(trial.settings), trial.settings.airborne_cost, len(trial.keys)
    climate, episodes = season.climate, trials(season.climate, season.days, trial.keys)
    rules: dict[str, Rule] = {"policy": Learned(trial.policy)}
    for name in RATIONS:
        rules[name] = tuned(name, season, price, min(count, TUNING_DAYS))
        trial.progress(len(rules) / 6)
    rules["no ground delay"] = OnTime()
    audits = {name: Audit.of(episodes, fly(rule, climate, episodes)) for name, rule in rules.items()}
    figures = {name: audit.figures(price) for name, audit in audits.items()}
    if few := min(count, trial.settings.programme_days):
        flown = [programmed(climate, *episodes.at(index), price) for index in range(few)]
        audit = Audit.of(episodes.at(slice(few)), jax.tree.map(lambda *leaves: np.stack(leaves), *flown))
        figures["stochastic programme"] = audit.figures(price)
    each = map(episodes.at, range(count))
    least = PERIOD * np.array([hindsight(day, weather.capacity, price) for day, weather in each])
    for own in figures.values():
        own["regret"] = own["cost"] - least[: len(own["cost"])]
    ours, theirs = (figures[name]["regret"].mean() for name in ("policy", "ration-by-schedule"))
    bounds = {"hindsight": least.mean()} | ({"gap_closed": 1 - ours / theirs} if theirs > 1e-6 else {})
    shown = int(np.argsort(least)[3 * count // 4])
    drawn = charts(season.timetable, episodes, audits, shown)
    return Findings(figures, bounds, drawn, NOTE.format(price), season.timetable.warnings)
