"""Manoeuvres as key poses: a user's, and those that ship."""

from math import pi
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator
from scipy.spatial.transform import Rotation

from alula.airframes.schema import Vector
from alula.core.settings import Settings

MOST_POSES = 16
WIDEST_TURN = 2.7  # rad between poses; nearer to half a turn, the way round is unclear
LONGEST_LEG = 10.0  # m

Angle = Annotated[float, Field(ge=-2 * pi - 0.01, le=2 * pi + 0.01)]


class Pose(Settings):
    """The attitude turns by yaw, then pitch, then roll, each about the body's own axis."""

    position: Vector
    """In m from the start: ahead, to the left and up."""
    roll: Angle = 0.0
    """In radians; positive lowers the right side."""
    pitch: Angle = 0.0
    """In radians; positive lowers the nose."""
    yaw: Angle = 0.0
    """In radians; positive turns left."""


class Manoeuvre(Settings):
    """From a level hover, through each pose in turn, to a hover at the last."""

    pose: tuple[Pose, ...] = Field(min_length=1, max_length=MOST_POSES)
    """A [[pose]] table for each."""

    @property
    def positions(self) -> np.ndarray:
        """The start's, and then each pose's."""
        return np.array([(0.0, 0.0, 0.0), *(pose.position for pose in self.pose)])

    @property
    def attitudes(self) -> Rotation:
        """The same."""
        return Rotation.from_euler("ZYX", [(0, 0, 0), *((pose.yaw, pose.pitch, pose.roll) for pose in self.pose)])

    @model_validator(mode="after")
    def _flyable(self) -> Self:
        angles = np.abs([(0, 0, 0), *((pose.roll, pose.pitch, pose.yaw) for pose in self.pose)])
        for row, axis in np.argwhere(np.diff(angles, axis=0) > pi + 0.01)[:1]:
            raise ValueError(
                f"pose[{row + 1}]: its {('roll', 'pitch', 'yaw')[axis]} grows by over half a turn, and would be "
                "reached the short way round; put poses between, or give it as an angle within ±3.14"
            )
        turns = (self.attitudes[:-1].inv() * self.attitudes[1:]).magnitude()
        legs = np.linalg.norm(np.diff(self.positions, axis=0), axis=1)
        for sizes, most, unit in ((turns, WIDEST_TURN, "rad"), (legs, LONGEST_LEG, "m")):
            if sizes.max() > most:
                raise ValueError(
                    f"pose[{sizes.argmax() + 1}] is {sizes.max():.3g} {unit} from the one before, and {most:g} is the "
                    "limit; put another between them"
                )
        if self.attitudes[-1].as_matrix()[2, 2] < np.cos(0.05):
            raise ValueError("the vehicle stops at the last pose, so that one must be level")
        return self


def _turn(axis: str, sign: int, *positions: tuple[float, float, float]) -> dict[str, list[dict[str, object]]]:
    """A whole turn about one axis, with a pose at each quarter."""
    return {"pose": [{"position": at, axis: sign * pi / 2 * quarter} for quarter, at in enumerate(positions, start=1)]}


MANOEUVRES = {
    "back-flip": _turn("pitch", -1, (0, 0, 1), (0, 0, 1.2), (0, 0, 1), (0, 0, 0)),
    "side-flip": _turn("roll", 1, (0, 0, 1), (0, 0, 1.2), (0, 0, 1), (0, 0, 0)),
    "power-loop": _turn("pitch", -1, (4.5, 0, 1.5), (3, 0, 3), (1.5, 0, 1.5), (5, 0, 0)),
    "barrel-roll": _turn("roll", 1, (2.5, 1, 1), (3.5, 0, 2), (4.5, -1, 1), (7, 0, 0)),
}
