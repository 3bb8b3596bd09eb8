"""Every engine once, under the fold that never saw it."""

from typing import Any

import numpy as np

from alula.tasks.judged import Chart, Figures, Findings, Trial, chart
from alula.tasks.operations.engines.folds import first_below, study
from alula.tasks.operations.engines.histories import FOLDS, History
from alula.tasks.operations.engines.rule import urges

CHARTED = 40  # engines


def judge(trial: Trial) -> Findings:
    engines, folds = study(trial.settings)
    changes = {name: np.zeros(len(engines), int) for name in ("policy", "threshold", "fixed age")}
    predicted: list[Any] = [None] * len(engines)
    for number, fold in enumerate(folds):
        scored = engines[number::FOLDS]
        outlooks = [fold.health.outlook(engine) for engine in scored]
        actions = urges(trial.policy, number, list(map(fold.seen, scored, outlooks)))
        changes["policy"][number::FOLDS] = [first_below(-each, 0) for each in actions]
        changes["threshold"][number::FOLDS] = [first_below(each, fold.threshold) for each in outlooks]
        changes["fixed age"][number::FOLDS] = [first_below(-engine.cycles, -fold.age) for engine in scored]
        predicted[number::FOLDS] = map(fold.health.remaining, scored)
        trial.progress((number + 1) / FOLDS)
    figures = {name: _figures(engines, changed, trial.settings.failure) for name, changed in changes.items()}
    bounds = {"foresight": len(engines) / sum(float(engine.cycles[-2]) for engine in engines)}
    note = (
        f"An episode is an engine, in {FOLDS}-fold cross-validation: its predictor, thresholds and network came from "
        "the other folds' engines alone. Foresight changes each after its last reading but one."
    )
    serving = len(trial.settings.chosen().engines) - len(engines)
    warnings = [f"{serving} engines are still in service, and are neither learned from nor scored."] * (serving > 0)
    if (given := trial.settings.scenario) and given.engines[0].failed is None:
        warnings.append("The file has no column 'failed', so every engine is taken to have failed at its last row.")
    return Findings(figures, bounds, _charts(engines, predicted, changes), note, warnings)


def _figures(engines: list[History], changed: np.ndarray, failure: float) -> Figures:
    cycles, lives = np.array([(each.cycles[at], each.cycles[-1]) for each, at in zip(engines, changed, strict=True)]).T
    costs = np.where(cycles == lives, failure, 1)
    rate = costs.sum() / cycles.sum()
    # Each engine's part in the ratio of the two totals: their mean is the ratio, and their spread gives its interval.
    parts = rate + (costs - rate * cycles) / cycles.mean()
    return {"cost_per_cycle": parts, "failed": cycles == lives, "unused_cycles": lives - cycles}


def _charts(engines: list[History], predicted: list[np.ndarray], changes: dict[str, np.ndarray]) -> list[Chart]:
    left, top = [engine.cycles[-1] - engine.cycles for engine in engines[:CHARTED]], max(map(np.max, predicted))
    across, up = (np.concatenate([np.append(each, np.nan) for each in rows]) for rows in (left, predicted[:CHARTED]))
    marks = [(each[at], told[at]) for each, told, at in zip(left, predicted, changes["policy"], strict=False)]
    traces: list[dict[str, Any]] = [
        {"name": "an engine", "x": across, "y": up.round(1), "mode": "lines", "line": {"width": 0.6}, "opacity": 0.6},
        {"name": "changed", "x": np.array(marks)[:, 0], "y": np.array(marks)[:, 1], "mode": "markers"},
        {"name": "the truth", "x": [0, top], "y": [0, top], "mode": "lines", "line": {"dash": "dot", "color": "grey"}},
    ]
    unused = [
        {"type": "box", "name": name, "y": _figures(engines, changed, 1)["unused_cycles"], "boxpoints": "all"}
        for name, changed in changes.items()
    ]
    return [
        chart("Predicted life", "Cycles to failure", "Predicted", traces, xaxis={"range": [1.3 * top, 0]}),
        chart("Life left at the change", "", "Cycles", unused, showlegend=False),
    ]
