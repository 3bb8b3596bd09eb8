import json

import jax
import numpy as np
import pytest
import tomli_w

from alula import Run
from alula.core.task import as_arrays
from alula.runs.resolving import resolve


@pytest.fixture(scope="session")
def untrained(tmp_path_factory):
    """A run that is marked as passed, whose weights are shaken by `scatter` so that they matter."""

    def build(airframe, interface="residual", scatter=0.0, **settings):
        recipe, rng = resolve("pose", airframe, interface, settings=settings), np.random.default_rng(0)
        sized, folder = as_arrays(recipe.build_interface()), tmp_path_factory.mktemp("run")
        policy = jax.tree.map(lambda x: np.asarray(x) + rng.normal(0, scatter, x.shape).astype("f"), sized.policy(rng))
        (folder / "metrics.json").write_text(json.dumps({"passed": True}))
        (folder / "recipe.toml").write_text(tomli_w.dumps(recipe.to_table()))
        return Run(folder, recipe, policy, sized)

    return build


@pytest.fixture(scope="session")
def scattered():
    """Rows of a quadrotor's state and setpoint, at any heading and well off hover, and their pytree structure."""
    from alula.core.spatial import LEVEL, ZERO
    from alula.pilots.pilot import Setpoint
    from alula.sensors.estimate import Estimate

    rng = np.random.default_rng(1)
    rows = rng.normal(0, 0.4, (60, 30)).astype("f")
    for start in (6, 23):
        rows[:, start : start + 4] *= [1, 0.2, 0.2, 1]
        rows[:, start : start + 4] /= np.linalg.norm(rows[:, start : start + 4], axis=1, keepdims=True)
    return rows, jax.tree.structure((Estimate(ZERO, ZERO, LEVEL, ZERO), Setpoint(ZERO)))
