"""A network that is told the next two key poses of a manoeuvre."""

from typing import Annotated, Any, ClassVar, NamedTuple, Self

import equinox as eqx
import numpy as np
from jax import Array, lax

from alula.airframes.schema import Airframe
from alula.core.batch import stack
from alula.core.policy import Policy
from alula.core.settings import Settings
from alula.core.spatial import LEVEL, UP, ZERO, Quat, Scalar, Vec
from alula.networks.mlp import MLP
from alula.pilots.perception.acro import Acro, AcroSettings, Action
from alula.sensors.estimate import Estimate


class KeyPose(NamedTuple):
    position: Annotated[Vec, "m, world frame"]
    attitude: Annotated[Quat, "body to world"]
    last: Annotated[Scalar, "1 for the manoeuvre's last pose, at which to stop; otherwise 0"]


class Ahead(NamedTuple):
    """After the last pose comes that pose again."""

    next: KeyPose
    following: KeyPose


class Acrobat(Acro[Ahead]):
    """It sees everything in its own frame, so a manoeuvre may begin anywhere and on any heading."""

    settings: ClassVar[type[Settings]] = AcroSettings
    training: ClassVar[dict[str, dict[str, Any]]] = {
        "ppo": {"updates": 1500, "worlds": 512, "epochs": 2, "minibatches": 8, "learning_rate": 2e-3}
        | {"discount": 0.99, "trace": 0.92, "entropy": 0.01, "spread": 0.25, "curriculum": {"target": 0.4}},
        "sac": {"curriculum": True},
        "td3": {"curriculum": True},
    }

    width: int = eqx.field(static=True)

    @classmethod
    def of(cls, airframe: Airframe, dt: float, settings: AcroSettings) -> Self:
        return cls(*cls.sized(airframe, settings), settings.width)

    def blank(self) -> Ahead:
        return Ahead(*[KeyPose(ZERO, LEVEL, 1.0)] * 2)

    def policy(self, rng: np.random.Generator) -> Policy:
        sizes = self.observation_size(), self.width, self.width, self.action_size
        return Policy(MLP(sizes, rng, self.action_size))

    def observe(self, memory: Action, estimate: Estimate, brief: Ahead) -> tuple[Array, None]:
        own = estimate.attitude
        inputs = [*self.felt(memory, estimate), *own.unrotate(estimate.velocity) * 0.4]
        for pose in brief:
            offset, turn = own.unrotate(pose.position - estimate.position), own.inverse() @ pose.attitude
            # A centimetre matters close by, and a metre far away.
            inputs += [*offset * (2 * lax.rsqrt(1 + 2 * offset.norm())), *turn.log(), *turn.rotate(UP), pose.last]
        return stack(inputs), None
