"""The slow pilot of a survey, which chooses the next stop. One small network scores each, so any number will do."""

from __future__ import annotations

from typing import Any, ClassVar, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from pydantic import Field

from alula.airframes.schema import Airframe
from alula.core.policy import Policy
from alula.core.settings import Settings
from alula.networks.mlp import MLP
from alula.pilots.guidance import Guidance
from alula.pilots.mission.tours import Outlook, Rule, tours

FEATURES = 20  # of each stop
MERIT, ALLOWED = 0, 1  # the first of them
SHARPNESS = 4.0  # log-odds for each site's worth of merit
WORST = -3.0  # merit, in sites; also that of a move that was not tried
NEAR = 0.1  # of a battery's endurance


class DispatchSettings(Settings):
    width: int = Field(24, ge=1, le=1024)
    """Units in each hidden layer."""


class ByTours(eqx.Module):
    """The tour heuristic's preferences."""

    def __call__(self, observation: Array) -> Array:
        return SHARPNESS * observation.reshape(FEATURES, -1)[MERIT]


class Scorer(eqx.Module):
    """A correction to the tour heuristic, from each stop's features and the mean of those of all that are allowed."""

    network: MLP

    def __call__(self, observation: Array) -> Array:
        features = observation.reshape(FEATURES, -1)
        mean = (features * features[ALLOWED]).sum(1) / jnp.maximum(features[ALLOWED].sum(), 1.0)
        corrections = jax.vmap(lambda own: self.network(jnp.append(own, mean)), 1)(features)
        return ByTours()(observation) + SHARPNESS * corrections[:, 0]


class Dispatch(Guidance[Outlook, Array]):
    settings: ClassVar[type[Settings]] = DispatchSettings
    exports: ClassVar[bool] = False
    training: ClassVar[dict[str, dict[str, Any]]] = {
        "ppo": {"updates": 300, "worlds": 256, "horizon": 32, "epochs": 1, "minibatches": 8, "learning_rate": 2e-3}
        | {"discount": 0.999, "trace": 0.6, "entropy": 0.0}
    }

    rule: Rule
    width: int = eqx.field(static=True)

    @classmethod
    def of(cls, airframe: Airframe, dt: float, settings: DispatchSettings) -> Self:
        return cls(Rule(), settings.width)

    @property
    def action_size(self) -> int:
        return 1

    def policy(self, rng: np.random.Generator) -> Policy:
        return Policy(Scorer(MLP((2 * FEATURES, self.width, self.width, 1), rng, relu=True)))

    def reset(self) -> tuple[()]:
        return ()

    def blank(self) -> Outlook:
        stops = jnp.ones(2)
        return Outlook(stops, stops > 0, stops, stops, stops, stops, jnp.ones((2, 2)), 1.0, 1.0, 1.0, 1.0, 1.0)

    def observe(self, memory: Any, estimate: Any, outlook: Outlook, /) -> tuple[Array, Array]:
        """Each feature of each stop in turn, and a summary of the whole for a critic."""
        found, unit, values = tours(outlook, self.rule), outlook.endurance, outlook.values
        best, back = found.merit.argmax(), outlook.between[:, 0]
        near = values / (1 + (outlook.between / (NEAR * unit)) ** 2) ** 2
        lasting = jnp.tanh(jnp.maximum(outlook.closes, 0.0) / unit)
        living = values * (outlook.closes > outlook.dwell)
        features = [
            jnp.maximum(found.merit, WORST),
            outlook.allowed,
            found.appeal,
            found.tried,
            jnp.arange(len(values)) == 0,
            found.tried * jnp.tanh((found.value - found.value[best]) / 2),
            found.tried * jnp.tanh(5 * (found.spare - found.spare[best])),
            jnp.tanh(values / 2) * 2,
            jnp.tanh(3 * outlook.reach / unit) * 2,
            jnp.tanh(10 * (outlook.reach - outlook.ahead) / unit),
            jnp.tanh(3 * back / unit) * 2,
            jnp.tanh(3 * (back - outlook.reach[0]) / unit) * 2,
            jnp.tanh(2 * outlook.slack / unit),
            lasting,
            jnp.tanh(near @ (living > 0) / 3) * 2,
            jnp.tanh(near @ ((living > 0) * (1 - lasting))),
            jnp.tanh(3 * (outlook.battery - outlook.reach - back) / unit),
            outlook.battery / unit,
            jnp.tanh(outlook.clock / unit / 2) * 2,
            jnp.tanh((outlook.clock - outlook.battery) / unit),
        ]
        table = jnp.stack([jnp.broadcast_to(each, values.shape) for each in features], dtype=float) * outlook.allowed
        foreseen = found.value[best], found.value.max(), found.value.sum() / found.tried.sum(), found.spare[best]
        left = living.sum(), living @ lasting, living @ outlook.allowed, outlook.allowed.sum()
        times = outlook.clock, outlook.battery, unit, outlook.reach[0]
        return table.ravel(), jnp.append(jnp.array([*foreseen, *left, *times]), table[:, best])

    def act(self, context: Any, action: Array) -> tuple[tuple[()], Array]:
        return (), action[0].astype(int)

    def coast(self, memory: Any) -> tuple[tuple[()], Array]:
        """Home."""
        return (), jnp.array(0)
