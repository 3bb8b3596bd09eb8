"""Places to navigate: a forest that is drawn afresh for each episode, or a user's own scene."""

from __future__ import annotations

from math import ceil, dist
from typing import NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from pydantic import Field, model_validator

from alula.core.chance import Dice
from alula.core.errors import InputError
from alula.core.settings import NonNegative, Positive, Settings
from alula.core.spatial import Scalar, Vec
from alula.sensors.scene import Scene
from alula.sensors.scene_file import SceneFile
from alula.sensors.shapes import FAR, Boxes, Room, Travel, Trunks

MOST_TRUNKS = 2000
SHORTEST = 5.0  # m from the start to the goal
SCATTER = 0.2  # m from the start, along each axis, within which an episode begins
THICKET = 10.0  # m long
HEDGE = Vec(0.5, 3.5, FAR)  # m


class ForestSettings(Settings):
    length: float = Field(60.0, ge=5, le=2000)
    """In m."""
    width: float = Field(20.0, ge=5, le=200)
    """From wall to wall, in m."""
    height: float = Field(4.0, ge=3, le=100)
    """Of the ceiling, in m."""
    area: Positive = 25.0
    """Square metres to each trunk. They stand anywhere, and may touch."""
    thickness: float = Field(0.6, gt=0, le=5)
    """Of a trunk, in m."""
    thickets: int = Field(0, ge=0, le=50)
    """Stretches of 10 m with more trunks, one in each equal part of the length."""
    thicket_area: Positive = 6.0
    """Square metres to each of those."""
    hedges: int = Field(0, ge=0, le=50)
    """Blocks 3.5 m wide, which hide what is behind them."""
    sway: NonNegative = 0.0
    """Metres by which each trunk moves to either side, every 3 to 6 s."""

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        if not 1 <= (trunks := self.scattered + self.thickets * self.crowded) <= MOST_TRUNKS:
            raise ValueError(f"this forest has {trunks:,} trunks, and may have from 1 to {MOST_TRUNKS:,}")
        if self.thickets * THICKET > self.length:
            raise ValueError(f"{self.thickets} thickets need a length of {self.thickets * THICKET:g} m")
        return self

    @property
    def scattered(self) -> int:
        return round(self.length * self.width / self.area)

    @property
    def crowded(self) -> int:
        """Trunks in a thicket."""
        return round(THICKET * self.width / self.thicket_area)


class Ends(NamedTuple):
    start: Vec
    goal: Vec


class Site(NamedTuple):
    scene: Scene
    ends: Ends

    @staticmethod
    def of(file: SceneFile, radius: float) -> Site:
        if file.start is None or file.goal is None:
            raise InputError("scenario: give a start and a goal, as in start = [0, 0, 2] and goal = [40, 0, 2]")
        if dist(file.start[:2], file.goal[:2]) < SHORTEST:
            raise InputError(f"scenario: the goal must be at least {SHORTEST:g} m from the start, over the ground")
        site = Site(file.scene(), Ends(Vec(*file.start), Vec(*file.goal)))
        for name, point in site.ends._asdict().items():
            if (room := float(jax.jit(Scene.distance)(site.scene, point))) < (needed := radius + SCATTER * 3**0.5):
                raise InputError(
                    f"scenario: the {name} is {max(room, 0):.2f} m from a surface, and needs {needed:.2f} m"
                )
        return site

    def draw(self, dice: Dice, before: Scalar, beyond: Scalar) -> tuple[Scene, Ends]:
        """The scene is the same for all, so no episode carries it."""
        return Scene(), self.ends

    def about(self, scene: Scene, x: Scalar) -> Scene:
        return self.scene


class Forest(eqx.Module):
    """It begins at x = 0, and is flown along the x axis."""

    size: Vec
    radius: Scalar
    sway: Scalar | None
    tile: Scalar | None  # m after which the trunks repeat, so that training need draw only those in sight
    scattered: int = eqx.field(static=True)
    crowded: int = eqx.field(static=True)
    thickets: int = eqx.field(static=True)
    hedges: int = eqx.field(static=True)

    @classmethod
    def of(cls, settings: ForestSettings, tile: float = np.inf, denser: float = 1.0) -> Self:
        plain = not (settings.thickets or settings.hedges) and settings.area < tile * settings.width < np.inf
        tiled, size = plain and tile < settings.length, Vec(settings.length, settings.width, settings.height)
        count = ceil(denser * settings.scattered * (tile / settings.length if tiled else 1))
        shape = count, settings.crowded, settings.thickets, settings.hedges
        return cls(size, settings.thickness / 2, settings.sway or None, tile if tiled else None, *shape)

    def draw(self, dice: Dice, before: Scalar, beyond: Scalar) -> tuple[Scene, Ends]:
        """The start and the goal are so many metres outside it."""
        length, width, height = self.size
        ahead = [dice.uniforms(self.scattered) * (length if self.tile is None else self.tile)]
        for part in range(self.thickets):
            edge = length / self.thickets * part + dice.uniform(0.0, length / self.thickets - THICKET)
            ahead.append(edge + dice.uniforms(self.crowded) * THICKET)
        x = jnp.concatenate(ahead)
        trunks = Trunks(Vec(x, (dice.uniforms(len(x)) - 0.5) * width, 0.0), self.radius, self._swaying(dice, len(x)))
        places = Vec(dice.uniforms(self.hedges) * length, (dice.uniforms(self.hedges) - 0.5) * width, 0.0)
        room = Room(Vec(-FAR, -width / 2, 0.0), Vec(FAR, width / 2, height))
        start, goal = (Vec(at, dice.uniform() * (width / 2 - 2), height / 2) for at in (-before, length + beyond))
        return Scene(trunks, boxes=Boxes(places, HEDGE) if self.hedges else None, room=room), Ends(start, goal)

    def about(self, scene: Scene, x: Scalar) -> Scene:
        """As it stands about a vehicle that has come so far."""
        if self.tile is None or scene.trunks is None:
            return scene
        centre, hindmost = scene.trunks.centre, jnp.maximum(x - 0.15 * self.tile, 0.0)
        ahead = centre.x + self.tile * jnp.ceil((hindmost - centre.x) / self.tile)
        centre = Vec(jnp.where(ahead < self.size.x, ahead, FAR), centre.y, 0.0)
        return scene._replace(trunks=scene.trunks._replace(centre=centre))

    def _swaying(self, dice: Dice, count: int) -> Travel | None:
        if self.sway is None:
            return None
        period, phase = 3 + 3 * dice.uniforms(count), 2 * np.pi * dice.uniforms(count)
        return Travel(sway=Vec(0.0, self.sway, 0.0), period=period, phase=phase)
