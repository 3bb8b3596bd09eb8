"""A recurrent network that flies through a slot by its image, with no position, velocity or heading."""

from typing import Annotated, Any, ClassVar, NamedTuple, Self

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array
from pydantic import Field

from alula.airframes.schema import Airframe
from alula.core.batch import stack
from alula.core.policy import Policy
from alula.core.settings import Settings
from alula.core.spatial import LEVEL, Scalar, Vec, at_least, total
from alula.networks.gru import GRU
from alula.networks.mlp import MLP
from alula.pilots.perception.acro import Acro, AcroSettings, Action
from alula.sensors.camera import Camera, CameraSettings, Image, seen
from alula.sensors.estimate import Estimate

FEWEST = 2.5  # pixels, below which nothing is seen


class Mask(NamedTuple):
    mask: Annotated[Array, "1 where the slot's frame is seen and otherwise 0, top row first"]


class MaskCamera(CameraSettings):
    field_of_view: float = CameraSettings.field("field_of_view", 1.75)


class ThreaderSettings(AcroSettings):
    fastest: float = AcroSettings.field("fastest", 8.0)
    memory: int = Field(64, ge=0, le=1024)
    """Units of a GRU between the two hidden layers; with 0, a third layer stands in its place."""
    camera: MaskCamera = MaskCamera()


class Threader(Acro[Mask]):
    """The mask's moments encode it: where the frame is in the image, how large, and how it is drawn out and turned."""

    settings: ClassVar[type[Settings]] = ThreaderSettings
    training: ClassVar[dict[str, dict[str, Any]]] = {
        "distill": {"teacher": "privileged", "updates": 1100, "worlds": 128, "horizon": 64, "learning_rate": 2.5e-3}
        | {"epochs": 3, "minibatches": 8},
        "apg": {"updates": 1000, "worlds": 64, "horizon": 175, "learning_rate": 5e-3},
    }

    camera: Camera
    width: int = eqx.field(static=True)
    memory: int = eqx.field(static=True)

    @classmethod
    def of(cls, airframe: Airframe, dt: float, settings: ThreaderSettings) -> Self:
        return cls(*cls.sized(airframe, settings), Camera.of(settings.camera), settings.width, settings.memory)

    def blank(self) -> Mask:
        return Mask(jnp.zeros(self.camera.shape))

    def policy(self, rng: np.random.Generator) -> Policy:
        inputs, width, outputs = self.observation_size(), self.width, self.action_size
        if not self.memory:
            return Policy(MLP((inputs, width, width, width, outputs), rng, outputs))
        network = GRU(inputs, width, self.memory, outputs, rng).eased()
        return Policy(eqx.tree_at(lambda gru: gru.decoder, network, MLP((self.memory, width, outputs), rng, outputs)))

    def observe(self, memory: Action, estimate: Estimate, brief: Mask) -> tuple[Array, None]:
        moments = seen(_moments(_despeckled(brief.mask)))
        return stack([*self.felt(memory, estimate), *self._features(moments, estimate.attitude.up())]), None

    def _features(self, moments: Array, up: Vec) -> list[Scalar]:
        """All zero when nothing is seen. The frame's size in the image stands for its depth."""
        camera, count = self.camera, moments[0]
        x, y, xx, yy, xy = moments[1:] / at_least(count, 1.0)
        xx, yy, xy = xx - x * x + 1 / 12, yy - y * y + 1 / 12, xy - x * y  # a pixel's own variance is a twelfth
        pixel = 2 * camera.spread / camera.width
        size, area = jnp.sqrt(xx + yy) * pixel, jnp.sqrt(at_least(count, 1.0)) * pixel
        ray = camera.ray(LEVEL, 2 * x / camera.width, 2 * y / camera.height)
        place, ahead = ray * (0.3 / size), Vec(1.0, 0.0, 0.0).without(up).unit()
        # These two turn by twice the angle that the frame does.
        wide, skew = 2 * (xx - yy) / (xx + yy), 4 * xy / (xx + yy)
        cosine, sine = up.z * up.z - up.y * up.y, 2 * up.y * up.z
        level = [0.6 * place.dot(ahead) - 1, 2 * place.dot(up.cross(ahead)), 2 * place.dot(up)]
        shape = [wide, skew, wide * cosine - skew * sine, skew * cosine + wide * sine]
        features = [1.0, 2 * ray.y, 2 * ray.z, *level, *shape, 3 * size, 0.3 / area - 1]
        return [jnp.where(count > FEWEST, feature, 0.0) for feature in features]


def _despeckled(mask: Image) -> Image:
    """Without its first and last rows, and the pixels that have no neighbour to any side."""
    pixels, row = mask.ravel(), mask.shape[1]  # slices of a flat image vectorize, and those of its rows do not
    beside = (pixels[row + shift : len(pixels) - row + shift] for shift in (-row, -1, 1, row))
    return (pixels[row:-row] * jnp.minimum(total(beside), 1.0)).reshape(-1, row)


def _moments(mask: Image) -> Array:
    """The sums of 1, x, y, x², y² and xy, in pixels right and down from the image's centre."""
    y, x = (np.indices(mask.shape).reshape(2, -1).T - (np.array(mask.shape) - 1) / 2).T
    return mask.ravel() @ np.stack([np.ones_like(x), x, y, x * x, y * y, x * y], 1, dtype=np.float32)
