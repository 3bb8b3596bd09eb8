"""What the pilots share that fly to a goal by a depth camera or a LiDAR."""

from __future__ import annotations

from typing import Annotated, Any, Literal, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from alula.airframes.schema import Airframe
from alula.airframes.statics import analyse
from alula.core.errors import warn_once
from alula.core.settings import Settings
from alula.core.spatial import UP, ZERO, Scalar, Vec, at_least, clip
from alula.core.trig import arctan2
from alula.pilots.guidance import Guidance, Leaning
from alula.pilots.handling import Handling
from alula.pilots.loops import within_thrust
from alula.sensors.camera import Camera, CameraSettings
from alula.sensors.estimate import Estimate
from alula.sensors.lidar import Lidar, LidarSettings
from alula.sensors.shapes import level

HEIGHT_GAIN, CLIMB_GAIN, MOST_CLIMB = 2.5, 5.0, 2.0  # 1/s, 1/s, m/s


class NoseCamera(CameraSettings):
    width: int = CameraSettings.field("width", 48)
    height: int = CameraSettings.field("height", 24)
    pitch: float = CameraSettings.field("pitch", 0.25)


class RingLidar(LidarSettings):
    beams: int = LidarSettings.field("beams", 128)
    rings: int = LidarSettings.field("rings", 12)
    elevation: tuple[float, float] = LidarSettings.field("elevation", (-0.35, 0.7))


class NavigatorSettings(Settings):
    sensor: Literal["camera", "lidar"] = "camera"
    camera: NoseCamera = NoseCamera()
    lidar: RingLidar = RingLidar()


class Outlook(NamedTuple):
    goal: Annotated[Vec, "m, world frame"]
    speed: Annotated[Scalar, "m/s at which to fly there"]
    depth: Annotated[Array, "m along the camera's axis or the beam, the top row first; 0 where it is lost"]


class Way(NamedTuple):
    """The level frame that faces the goal."""

    ahead: Vec

    @staticmethod
    def to(goal: Vec, position: Vec) -> Way:
        return Way((level(goal - position) + Vec(1e-4, 0.0, 0.0)).unit())

    def seen(self, vector: Vec) -> Vec:
        return Vec(self.ahead.dot(vector), UP.cross(self.ahead).dot(vector), vector.z)

    def in_world(self, vector: Vec) -> Vec:
        return (self.ahead * vector.x + UP.cross(self.ahead) * vector.y).raised(vector.z)


class Navigator(Guidance[Outlook, Leaning]):
    handling: Handling
    sensor: Camera | Lidar

    @classmethod
    def of(cls, airframe: Airframe, dt: float, settings: Any) -> Self:
        idle = "lidar" if settings.sensor == "camera" else "camera"
        if getattr(settings, idle) != NavigatorSettings.model_fields[idle].default:
            warn_once(f"interface.{idle} has no effect, as interface.sensor is {settings.sensor}")
        sensor = Camera.of(settings.camera) if settings.sensor == "camera" else Lidar.of(settings.lidar)
        return cls(Handling.of(airframe, analyse(airframe), dt), sensor, **cls.own_fields(settings))

    @classmethod
    def own_fields(cls, settings: Any) -> dict[str, Any]:
        return {}

    def blank(self) -> Outlook:
        return Outlook(ZERO, 0.0, jnp.zeros(self.sensor.shape, np.float32))

    def coast(self, memory: Any) -> tuple[Any, Leaning]:
        return memory, Leaning()

    def order(self, estimate: Estimate, goal: Vec, acceleration: Vec, facing: Vec) -> Leaning:
        """For an acceleration beyond that which holds the goal's height."""
        velocity = estimate.velocity
        climb = clip(HEIGHT_GAIN * (goal.z - estimate.position.z), -MOST_CLIMB, MOST_CLIMB)
        wanted = (acceleration + velocity * self.handling.drag).raised(CLIMB_GAIN * (climb - velocity.z))
        return Leaning(within_thrust(wanted, self.handling), arctan2(facing.y, facing.x))

    def closeness(self, distance: Array, speed: Scalar) -> Array:
        """As a network's input: 0 at the sensor's range, and about 1 half a second's flight away."""
        near = 0.5 * at_least(speed, 3.0)
        return 3 * (near / (near + distance) - near / (near + self.sensor.range))
