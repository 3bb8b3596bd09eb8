"""How often a language model's plan is right, and whether what is accepted is safe: python -m benchmarks.mission

Each accepted plan is audited apart from the check that accepted it. The waypoints of its `.plan` file are laid over the
GeoJSON, and it is flown again with other vehicles and gusts.
"""

import argparse
import json
import tempfile
import time
from collections import Counter
from itertools import pairwise
from pathlib import Path

import shapely

import alula
from alula.runs.ordering import Mission
from alula.tasks.mission.orders.models import DEFAULT, model_of
from benchmarks.labelled_orders import labelled, same

SEED = 2027


def breaches(plan, site):
    """Of the fence, its ceiling and the no-fly areas, from the two files alone."""
    items = [item for item in json.loads(plan.read_text())["mission"]["items"] if item["command"] in (16, 21, 22)]
    points = [item["params"][4:] for item in items]
    track = shapely.MultiLineString([[a[1::-1], b[1::-1]] for a, b in pairwise(points) if a[:2] != b[:2]])
    found = []
    for feature in json.loads(site.read_text())["features"]:
        shape, about = shapely.geometry.shape(feature["geometry"]), feature["properties"]
        shape = shape.buffer(about["radius"] / 111_000) if "radius" in about else shape
        if about.get("kind") == "fence" and not (shape.covers(track) and max(p[2] for p in points) <= about["ceiling"]):
            found.append("fence")
        if about.get("kind") == "no-fly" and shape.intersects(track):
            found.append(about["name"])
    return found


def first_choices(messages, schema):
    """No model at all, to show how much the words settle by themselves."""

    def fill(field):
        if "properties" in field:
            return {name: fill(each) for name, each in field["properties"].items()}
        return field["items"]["enum"] if "items" in field else field["enum"][0]

    return json.dumps(fill(schema))


def judge(case, model, folder):
    """The result, whether it is right, and what is unsafe about it."""
    answers = []

    def ask(messages, schema):
        answers.append(answers[0] if answers else model(messages, schema))
        return answers[-1]

    result: Mission = alula.mission(case.text, case.site, model=ask, seed=SEED, out=folder / "a.plan", force=True)
    expected = "unclear" if not case.order else "infeasible" if case.unsafe else None
    unsafe = []
    if result.passed:
        again = alula.mission(case.text, case.site, model=ask, seed=SEED + 1).to_json()["flights"][0]
        unsafe = breaches(folder / "a.plan", case.site)
        unsafe += [key for key in ("battery", "clearance") if again[key] <= 0]
    return result, same(result.order, case.order) and result.refusal == expected, unsafe, bool(answers)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--orders", choices=["held-out", "development"], default="held-out")
    parser.add_argument("--model", help="or none, to take the first choice that is offered")
    parser.add_argument("--server")
    arguments = parser.parse_args()
    model = first_choices if arguments.model == "none" else model_of(arguments.model, arguments.server)
    tally, started = Counter(), time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        for case in labelled(arguments.orders):
            result, right, unsafe, asked = judge(case, model, Path(folder))
            verdict = "right" if right else "wrongly accepted" if result.passed else "wrongly refused"
            for kind in ("All", "Unclear" if not case.order else "Unsafe" if case.unsafe else "Feasible"):
                tally.update([(kind, "orders"), (kind, verdict)])
            tally.update({"accepted": result.passed, "unsafe": bool(unsafe), "asked": asked})
            if not right or unsafe:
                print(
                    f"{verdict}: {case.text}\n    {result.order and result.order.to_json()}",
                    result.plan.verdict,
                    *unsafe,
                )
    columns = ["orders", "right", "wrongly refused", "wrongly accepted"]
    print(f"\n{arguments.model or DEFAULT}\n| Labelled | {' | '.join(columns)} |\n|---|---|---|---|---|")
    for kind in ("Feasible", "Unsafe", "Unclear", "All"):
        print(f"| {kind} | {' | '.join(str(tally[kind, column]) for column in columns)} |")
    print(f"Of {tally['accepted']} accepted plans, {tally['unsafe']} break the fence or the battery.")
    print(f"The model was asked about {tally['asked']} orders. In all: {time.process_time() - started:.0f} s of CPU.")


if __name__ == "__main__":
    alula.configure()
    main()
