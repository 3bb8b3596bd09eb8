"""Demand against capacity, and each carrier's delay."""

from collections.abc import Mapping

import numpy as np

from alula.tasks.judged import Chart, chart
from alula.tasks.operations.flow.audit import Audit
from alula.tasks.operations.flow.days import HOUR, PERIOD, PERIODS
from alula.tasks.operations.flow.seasons import Trials
from alula.tasks.operations.flow.timetables import Timetable

SHOWN = 3  # resources


def charts(timetable: Timetable, episodes: Trials, audits: Mapping[str, Audit], episode: int) -> list[Chart]:
    """Of one episode, at the airport and the sectors that are most overloaded in it."""
    (day, weather), date = episodes.at(episode), timetable.dates[episode % len(timetable.dates)]
    demand, real = np.zeros(weather.capacity.shape), day.offset > 0
    np.add.at(demand, ((day.departure[day.flight] + day.offset)[real], day.resource[real]), 1)
    demand, capacity, through = (
        each.reshape(PERIODS // HOUR, HOUR, -1).sum(1)
        for each in (demand, weather.capacity, audits["policy"].through[episode])
    )
    hours = np.arange(np.flatnonzero(demand.any(1))[0], np.flatnonzero((demand + through).any(1))[-1] + 1)
    drawn = []
    for resource in [0, *1 + np.argsort(-(demand - capacity).clip(0).sum(0)[1:])][:SHOWN]:
        traces = [
            {"type": "bar", "name": "scheduled", "y": demand[hours, resource], "marker": {"color": "#b9c0c9"}},
            {"type": "bar", "name": "with the policy", "y": through[hours, resource], "marker": {"color": "#2f6fb3"}},
            {
                "name": "capacity",
                "y": capacity[hours, resource],
                "mode": "lines",
                "line": {"shape": "hvh", "color": "#c33"},
            },
        ]
        title = ", ".join(filter(None, [f"Demand against capacity at {timetable.resources[resource]}", date]))
        drawn.append(chart(title, "hour", "flights an hour", [it | {"x": hours + 0.5} for it in traces], height=340))
    names = [name or "all flights" for name in timetable.carriers]
    holding = [
        {"name": name, "x": np.arange(PERIODS) / HOUR, "y": _holding(episodes, audit, episode), "mode": "lines"}
        for name, audit in audits.items()
    ]
    for trace in holding[2:][-1:]:  # without ground delays there is so much that it hides the rest
        trace["visible"] = "legendonly"
    bars = [{"type": "bar", "name": name, "x": names, "y": audit.carriers} for name, audit in audits.items()]
    return [
        *drawn,
        chart(
            "Airborne holding on that day",
            "hour",
            "minutes so far",
            holding,
            xaxis={"range": hours[[0, -1]]},
            height=300,
        ),
        chart("Delay by carrier, over all days", "", "minutes a flight", bars, xaxis={"type": "category"}, height=340),
    ]


def _holding(episodes: Trials, audit: Audit, episode: int) -> np.ndarray:
    """Summed over the flights that have landed by each period."""
    day, held = episodes.at(episode).days, audit.airborne[episode]
    landing = day.departure + day.offset[day.route].max(-1) + (audit.ground[episode] + held) // PERIOD
    return np.bincount(landing.clip(0, PERIODS - 1), held, PERIODS).cumsum()
