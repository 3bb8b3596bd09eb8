"""An evaluation as rows of text, for the terminal and the page alike."""

from math import degrees

from alula.assess.check import Margin, Result
from alula.assess.evaluation import Evaluation
from alula.assess.scores import Scores
from alula.assess.spread import Spread

Rows = list[list[str]]


def tables(result: Evaluation | Scores | Spread) -> list[Rows]:
    """The first row of each is its header."""
    if isinstance(result, Evaluation):
        return [case_rows(result), margin_rows(result)]
    return [score_rows(result) if isinstance(result, Scores) else spread_rows(result)]


def conditions(evaluation: Evaluation | Scores | Spread) -> str:
    if isinstance(evaluation, Spread):
        first = evaluation.evaluations[0]
        return (
            conditions(first)
            if isinstance(first, Evaluation)
            else f"Each seed's means over {first.limits.episodes} episodes."
        )
    if isinstance(evaluation, Scores):
        return f"Means over {evaluation.limits.episodes} episodes, the same for each baseline, with 95% intervals."
    limits, seconds = evaluation.policy.limits, evaluation.policy.seconds
    reach = round(degrees(evaluation.policy.reach))
    holds = {0: "heading", 180: "any attitude"}.get(reach, f"attitude up to {reach}° of tilt")
    return (
        f"In simulation, holding position and {holds}. "
        f"An episode succeeds if it does not crash and ends within {100 * limits.position:.3g} cm "
        f"and {degrees(limits.attitude):.3g}° after {seconds:g} s; {100 * limits.success:.4g}% must."
    )


def case_rows(evaluation: Evaluation) -> Rows:
    checks = evaluation.checks

    def cells(result: Result) -> list[str]:
        return [f"{result.success:.1%}", f"{100 * result.rms_error:.2f}", f"{100 * result.position_error:.2f}"]

    rows = [["case", *(f"{name}\n{figure}" for name in checks for figure in ("success", "RMS cm", "end cm"))]]
    rows += [
        [case, *(cell for c in checks.values() for cell in cells(c.cases[case]))] for case in evaluation.policy.cases
    ]
    return [*rows, ["all", *(cell for check in checks.values() for cell in cells(check.overall))]]


def margin_rows(evaluation: Evaluation) -> Rows:
    checks = evaluation.checks
    rows = [["still flies with", *checks]]
    for name in evaluation.policy.margins:
        spans = (" to ".join(_margin(name, *side) for side in check.margins[name].items()) for check in checks.values())
        rows.append([name.replace("_", " "), *spans])
    if "throw" in evaluation.policy.cases:
        rows.append(
            ["mean drop in a throw", *(f"{check.cases['throw'].height_lost:.2f} m" for check in checks.values())]
        )
    return rows


def score_rows(scores: Scores) -> Rows:
    checks = scores.checks.values()
    rows = (
        [name, *(f"{check.metrics[name]:.4g} ± {check.intervals[name]:.2g}" for check in checks)]
        for name in scores.policy.metrics
    )
    return [["metric", *scores.checks], *rows]


def spread_rows(spread: Spread) -> Rows:
    rows = ([name, *(f"{value:.4g}" for value in figures.values())] for name, figures in spread.metrics.items())
    return [["over seeds", "mean", "deviation", "lowest", "highest"], *rows]


def _margin(name: str, side: str, margin: Margin) -> str:
    beyond = "" if margin.found else {"lowest": "≤", "highest": "≥"}[side]
    return f"{beyond}+{1000 * margin.value:.0f} ms" if name == "latency" else f"{beyond}{margin.value:.3g}×"
