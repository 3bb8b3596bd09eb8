"""Three ways to steer through clutter: from the raw depths, from risks drawn out of them, or from a world model."""

from __future__ import annotations

from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.ad_checkpoint import checkpoint_name
from pydantic import Field

from alula.airframes.schema import GRAVITY
from alula.core.batch import stack
from alula.core.policy import Policy
from alula.core.settings import Settings
from alula.core.spatial import UP, ZERO, Scalar, Vec, at_least, at_most, clip
from alula.networks.chooser import Chooser, spaced
from alula.networks.conv import Layer, Sighted
from alula.networks.gru import GRU
from alula.networks.world_model import WorldModel
from alula.pilots.guidance import Leaning
from alula.pilots.perception.navigator import Navigator, NavigatorSettings, Outlook, Way
from alula.pilots.perception.scan import Points
from alula.sensors.estimate import Estimate
from alula.sensors.shapes import FAR

MOST_HASTE, MOST_LIFT, MOST_SWERVE = 8.0, 4.0, 8.0  # m/s², m/s², m/s
PACE_GAIN, SWERVE_GAIN = 3.0, 5.0  # 1/s
MOTION = 12  # inputs beside the sensor's
SWERVES = 21  # that have a risk
RISKS = ((0.3, 0.6), (0.7, 0.6), (0.4, 1.5))  # each one's margin in m, and the seconds in which it falls by e
BANDS = 4  # into which an image's rows are pooled
SENSED = len(RISKS) * SWERVES
APG = {"updates": 1000, "horizon": 40, "learning_rate": 8e-3, "outlier": 100.0, "fading": 0.04}


class SteeringSettings(NavigatorSettings):
    width: int = Field(32, ge=1, le=1024)
    """Units in each hidden layer."""


class Heading(NamedTuple):
    """The vehicle's motion, facing the goal."""

    way: Way
    velocity: Vec
    axis: Vec  # of the thrust
    speed: Scalar  # that is wanted
    swerve: Scalar  # m/s to the side, at most

    @staticmethod
    def of(estimate: Estimate, goal: Vec, speed: Scalar) -> Heading:
        way, speed = Way.to(goal, estimate.position), at_least(speed, 1.0)
        axis = way.seen(estimate.attitude.rotate(UP))
        return Heading(way, way.seen(estimate.velocity), axis, speed, at_most(speed, MOST_SWERVE))

    def risks(self, near: Points) -> Array:
        """Of each swerve, from 0 to 1: how closely and how soon it would pass the worst of these points."""
        (ahead, left, _), pace = near.offsets(), at_least(self.velocity.x, 0.5 * self.speed)
        seconds, swerves = jnp.divide(ahead, pace)[:, None], spaced(SWERVES) * self.swerve
        drift = self.velocity.y + 0.1 * GRAVITY * self.axis.y / at_least(self.axis.z, 0.5)
        lag = 0.25 + 0.03 * jnp.abs(swerves - drift)  # s: a large change meets the limit of tilt
        miss = jnp.asarray(left)[:, None] - drift * seconds - (swerves - drift) * (jnp.hypot(seconds, lag) - lag)
        squares = miss * miss / (1 + (swerves / pace) ** 2)
        worst = [(squares / (2 * margin**2) + seconds / lasts).min(axis=0) for margin, lasts in RISKS]
        return jnp.exp(-jnp.concatenate(worst))


class Steering(Navigator):
    """The action is an acceleration towards the goal, a velocity to the left and an acceleration upwards.

    At zero it flies straight there, at the speed that it is given. Its memory is the last action.
    """

    settings: ClassVar[type[Settings]] = SteeringSettings
    training: ClassVar[dict[str, dict[str, Any]]] = {"apg": APG}

    width: int = eqx.field(static=True)

    @classmethod
    def own_fields(cls, settings: Any) -> dict[str, Any]:
        return settings.model_dump(exclude=set(NavigatorSettings.model_fields))

    @abstractmethod
    def look(self, depth: Array, estimate: Estimate, heading: Heading) -> Array:
        """The network's input from the sensor."""

    @property
    def action_size(self) -> int:
        return 3

    def reset(self) -> Vec:
        return ZERO

    def observe(self, memory: Vec, estimate: Estimate, outlook: Outlook) -> tuple[Array, tuple[Estimate, Vec, Heading]]:
        way, velocity, axis, speed, swerve = heading = Heading.of(estimate, outlook.goal, outlook.speed)
        to_goal = outlook.goal - estimate.position
        motion = [
            *(velocity.y / swerve, memory.y, velocity.x / speed - 1, memory.x, 0.5 * velocity.z, memory.z),
            *(2 * axis.x, 2 * axis.y, 2 * way.seen(estimate.attitude.rotate(Vec(1.0, 0.0, 0.0))).y),
            clip(to_goal.z, -2.0, 2.0),
            at_least(1 - to_goal.norm() / (2 * speed), 0.0),
            checkpoint_name(jnp.where(outlook.depth.max() > 0, 0.0, 1.0), "seen"),
        ]
        seen = checkpoint_name(lax.stop_gradient(self.look(outlook.depth, estimate, heading)), "seen")
        return jnp.concatenate([seen, stack(motion)]), (estimate, outlook.goal, heading)

    def act(self, context: tuple[Estimate, Vec, Heading], action: Array) -> tuple[Vec, Leaning]:
        (estimate, goal, (way, velocity, _, speed, swerve)), push = context, Vec(*jnp.unstack(action[:3]))
        haste = clip(PACE_GAIN * (speed - velocity.x), -MOST_HASTE, MOST_HASTE) + MOST_HASTE * push.x
        acceleration = Vec(haste, SWERVE_GAIN * (push.y * swerve - velocity.y), MOST_LIFT * push.z)
        return push, self.order(estimate, goal, way.in_world(acceleration), way.ahead)


class Features(Steering):
    """A network without memory, over the risks of 21 swerves."""

    def policy(self, rng: np.random.Generator) -> Policy:
        return Policy(Chooser((len(RISKS), SWERVES), MOTION, self.width, 3, rng))

    def look(self, depth: Array, estimate: Estimate, heading: Heading) -> Array:
        near = Points.seen(self.sensor, depth, estimate.attitude, heading.way).nearest()
        return heading.risks(near.within(self.sensor.range))


class ForesightSettings(SteeringSettings):
    memory: int = Field(48, ge=1, le=1024)
    """Units of the world model's GRU."""


class Foresight(Features):
    """The action goes on with half of each risk, as it believes that a sensor which missed nothing would give it."""

    settings: ClassVar[type[Settings]] = ForesightSettings
    training: ClassVar[dict[str, dict[str, Any]]] = {"apg": APG | {"updates": 1500, "learning_rate": 6e-3}}

    memory: int = eqx.field(static=True)

    @property
    def action_size(self) -> int:
        return 3 + SENSED

    def policy(self, rng: np.random.Generator) -> Policy:
        model = GRU(SENSED + MOTION, self.memory, self.memory, SENSED, rng).eased()
        return Policy(WorldModel(model, Chooser((len(RISKS), SWERVES), MOTION + self.memory, self.width, 3, rng)))


class EndToEndSettings(SteeringSettings):
    width: int = SteeringSettings.field("width", 64)
    memory: int = Field(0, ge=0, le=1024)
    """Units of a GRU; 0 for none."""


class EndToEnd(Steering):
    """A convolutional network over the depths, without the floor and the ceiling, which would drown out all else."""

    settings: ClassVar[type[Settings]] = EndToEndSettings
    training: ClassVar[dict[str, dict[str, Any]]] = {"apg": APG | {"updates": 3000, "learning_rate": 1.5e-3}}

    memory: int = eqx.field(static=True)

    def policy(self, rng: np.random.Generator) -> Policy:
        layers, shape = (Layer(2, 2, 8),), (BANDS, self.sensor.shape[1])
        return Policy(Sighted(shape, MOTION, 3, rng, layers=layers, width=self.width, memory=self.memory, bounded=3))

    def look(self, depth: Array, estimate: Estimate, heading: Heading) -> Array:
        level = Points.seen(self.sensor, depth, estimate.attitude, heading.way).distance < FAR
        close = self.closeness(jnp.where(level.reshape(depth.shape), depth, self.sensor.range), heading.speed)
        return jnp.concatenate([band.max(axis=0, initial=0.0) for band in jnp.array_split(close, BANDS)])
