"""A policy's check beside the baselines'. In flight theirs takes a second core, while the policy trains or flies."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

import numpy as np

from alula.airframes.schema import Airframe
from alula.assess.check import Check, check
from alula.assess.evaluation import Evaluation
from alula.assess.scores import Scores, score
from alula.core.policy import Policy
from alula.pilots.pilot import Interface, Pilot
from alula.pilots.residual import Residual, ResidualSettings
from alula.runs.recipe import Recipe

# From a policy, its interface if it flies, and a function to be told the share that is done.
Checker = Callable[[Policy, Interface | None, Callable[[float], None]], Evaluation | Scores]


def geometric_pilot(recipe: Recipe) -> Pilot:
    """An untrained residual is the geometric controller. Of the same width, it shares the policy's program."""
    settings = recipe.interface.settings if recipe.interface.kind is Residual else ResidualSettings()
    interface = Residual.of(recipe.airframe, 1 / recipe.task.settings.rate, settings)
    return Pilot(interface, interface.policy(np.random.default_rng(0)))


@contextmanager
def checking(recipe: Recipe, flown: Airframe | None = None) -> Iterator[Checker]:
    if not recipe.flies:
        yield lambda policy, *_: _scores(recipe, policy)
        return
    left = Event()

    def stop_if_left(_: float) -> None:
        if left.is_set():
            raise CancelledError

    def fly(pilot: Pilot, progress: Callable[[float], None]) -> Check:
        return check(recipe.build_flight(pilot.interface, flown), pilot.policy, recipe.check, recipe.seed, progress)

    def evaluate(policy: Policy, interface: Interface | None, progress: Callable[[float], None]) -> Evaluation:
        assert interface is not None
        result = fly(Pilot(interface, policy), progress)
        return Evaluation(recipe.task.label, recipe.seed, result, {"geometric": geometric.result()})

    with ThreadPoolExecutor(1) as pool:
        try:
            geometric = pool.submit(lambda: fly(geometric_pilot(recipe), stop_if_left))
            yield evaluate
        finally:
            left.set()


def _scores(recipe: Recipe, policy: Policy) -> Scores:
    task = recipe.build_task()
    baselines = task.baselines() or {"untrained": recipe.build_policy(task)}
    policy_score, *others = (score(task, each, recipe.check, recipe.seed) for each in (policy, *baselines.values()))
    return Scores(recipe.task.label, recipe.seed, recipe.check, policy_score, dict(zip(baselines, others, strict=True)))
