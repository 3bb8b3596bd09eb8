"""A controlled departure time for each flight of a schedule, if the weather comes as it is forecast."""

import numpy as np

from alula.core.policy import Policy
from alula.core.tables.dates import DAY
from alula.core.tables.writing import csv_text
from alula.tasks.operations.flow.audit import Audit
from alula.tasks.operations.flow.charts import charts
from alula.tasks.operations.flow.days import by_day
from alula.tasks.operations.flow.schedules import Rows
from alula.tasks.operations.flow.seasons import Learned, OnTime, Rule, fly, season_of, trials
from alula.tasks.operations.flow.settings import FlowSettings
from alula.tasks.plans import Plan

USUAL_SPELL = {"start": 14.0, "end": 19.0}
NAMES = ("date", "carrier", "flight", "origin", "destination")
HEADER = ("row", *NAMES, "scheduled_departure", "controlled_departure", "ground_delay_min", "airborne_holding_min")


def plan(policy: Policy, settings: FlowSettings) -> Plan:
    assert settings.scenario
    timetable, climate, days, _ = season_of(
        settings if settings.start is not None else settings.model_copy(update=USUAL_SPELL)
    )
    warnings = list(timetable.warnings)
    if settings.start is None:
        warnings.append("Bad weather is taken to last from 14:00 to 19:00: set task.start and task.end.")
    if settings.capacity is None or settings.reduced is None:
        warnings.append("A capacity is guessed from the schedule: set task.capacity and task.reduced.")
    climate = climate._replace(chance=np.float32(np.isfinite(climate.start)), surprise=np.float32(0))
    episodes = trials(climate, days, np.zeros((len(timetable.dates), 2), np.uint32))
    rules: dict[str, Rule] = {"policy": Learned(policy), "no ground delay": OnTime()}
    audits = {name: Audit.of(episodes, fly(rule, climate, episodes)) for name, rule in rules.items()}
    figures = {name: audit.figures(settings.airborne_cost) for name, audit in audits.items()}

    ground, airborne = np.zeros((2, len(timetable.day)), int)
    for day, flights in enumerate(by_day(timetable.day)):
        ground[flights], airborne[flights] = (each[day, : len(flights)] for each in audits["policy"][:2])
    rows, words = Rows(*settings.scenario.table.array[:, timetable.rows]), np.array(settings.scenario.words, object)
    leaves = np.where(timetable.eve, DAY - timetable.eve, timetable.departure)
    clocks = [map(_clock, minutes) for minutes in (leaves, leaves + ground)]
    columns = [rows.line, *(words[getattr(rows, name)] for name in NAMES), *clocks, ground, airborne]

    kept = ("cost", "ground_delay", "airborne_holding")
    totals = {name: {key: float(own[key].sum()) for key in kept} for name, own in figures.items()}
    table = [["minutes", *kept], *([name, *(f"{it:,.0f}" for it in own.values())] for name, own in totals.items())]
    facts = {"flights": len(ground), "held": int((ground > 0).sum()), **totals["policy"]}
    facts |= {"capacity": float(climate.normal[0]), "reduced": float(climate.reduced[0])}
    passed = bool(figures["policy"]["success"].all())
    verdict = (
        f"{facts['held']:,} of {len(ground):,} flights wait on the ground, with {timetable.resources[0]} taking "
        f"{facts['capacity']:g} an hour, and {facts['reduced']:g} in bad weather."
        if passed
        else "Failed: at these capacities some flights have not landed by the end of the next day."
    )
    drawn = charts(timetable, episodes, audits, int(figures["policy"]["cost"].argmax()))
    return Plan(
        [csv_text([HEADER, *zip(*columns, strict=True)])], [table], facts, verdict, passed, warnings, charts=drawn
    )


def _clock(minutes: int) -> str:
    return f"{minutes // 60:02}:{minutes % 60:02}"
