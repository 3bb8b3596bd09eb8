"""What is kept of a sortie to replay it: the vehicle, the scene and the pilot's images, step by step."""

from __future__ import annotations

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from alula.core.task import World
from alula.sensors.scene import Scene
from alula.sensors.shapes import rows
from alula.tasks.perception.sortie import Sortie


class Shot(NamedTuple):
    """One moment. In a film, each leaf has a row for each step and one for the end."""

    position: Any
    attitude: Any
    velocity: Any
    target: Any
    scene: Scene
    pictures: dict[str, Any]

    @staticmethod
    def of(task: Sortie, world: World, noise: Array) -> Shot:
        body, target = world.state.body, task.target(world)
        vectors = body.position, body.attitude, body.velocity, target
        scene = Scene._make(rows(solids) for solids in task.scenery(world))
        pictures = jax.tree.map(lambda image: image.astype(float), task.pictures(task.sense(world, noise)[1]))
        return Shot._make([*(vector and jnp.stack([*vector]) for vector in vectors), scene, pictures])


class Film(NamedTuple):
    shots: Shot
    succeeded: bool
