"""The classical pilots' flight checks, flown on a second core while the policy trains or flies its own."""

from collections.abc import Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

import numpy as np

from alula.airframes.schema import Airframe
from alula.assess.check import Check, check
from alula.pilots.residual import Residual, ResidualSettings
from alula.runs.recipe import Recipe


@contextmanager
def checking_baselines(recipe: Recipe, flown: Airframe | None = None) -> Iterator[Future[dict[str, Check]]]:
    left = Event()

    def stop_if_left(_: float) -> None:
        if left.is_set():
            raise CancelledError

    def work() -> dict[str, Check]:
        # An untrained residual is the geometric controller. Of the same width, it shares the policy's program.
        settings = recipe.interface.settings if recipe.interface.name == "residual" else ResidualSettings()
        interface = Residual.of(recipe.airframe, 1 / recipe.task.settings.rate, settings)
        task, policy = recipe.build_task(interface, flown), interface.policy(np.random.default_rng(0))
        return {"geometric": check(task, policy, recipe.check, recipe.seed, stop_if_left)}

    with ThreadPoolExecutor(1) as pool:
        try:
            yield pool.submit(work)
        finally:
            left.set()
