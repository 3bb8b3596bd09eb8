"""The pilot: everything that runs on board, as one function."""

from __future__ import annotations

from abc import abstractmethod
from functools import reduce
from typing import Any, ClassVar, NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from alula.airframes.schema import Airframe
from alula.core.settings import Settings
from alula.core.spatial import LEVEL, ZERO, Quat, Vec, select
from alula.core.task import Policy
from alula.physics.flight import Command
from alula.sensors.estimate import Estimate


class Setpoint(NamedTuple):
    position: Vec
    velocity: Vec = ZERO
    acceleration: Vec = ZERO
    attitude: Quat = LEVEL
    rates: Vec = ZERO  # in the setpoint's own frame


class Interface(eqx.Module):
    """Where the network sits in the loop: what it sees, and what it commands."""

    settings: ClassVar[type[Settings]]

    @classmethod
    @abstractmethod
    def of(cls, airframe: Airframe, dt: float, settings: Any) -> Self:
        """Sized for an airframe."""

    @property
    @abstractmethod
    def action_size(self) -> int: ...

    @abstractmethod
    def policy(self, rng: np.random.Generator) -> Policy:
        """An untrained policy."""

    @abstractmethod
    def tuned(self, tuning: Array) -> Self: ...

    @abstractmethod
    def reset(self) -> Any:
        """Fresh memory."""

    @abstractmethod
    def observe(self, memory: Any, estimate: Estimate, setpoint: Setpoint) -> tuple[Array, Any]:
        """The network's input, and whatever `act` needs."""

    @abstractmethod
    def act(self, context: Any, action: Array) -> tuple[Any, Command]:
        """The new memory and the command."""

    @abstractmethod
    def coast(self, memory: Any) -> tuple[Any, Command]:
        """The new memory and a safe command, for a step whose inputs cannot be used."""


class Pilot(NamedTuple):
    """An interface with its policy. This is what a run stores, and what is exported."""

    interface: Interface
    policy: Policy

    def reset(self) -> Any:
        return jax.tree.map(np.float32, self.interface.reset())

    def step(self, memory: Any, estimate: Estimate, setpoint: Setpoint) -> tuple[Any, Command, Array]:
        """The new memory, the command, and whether the inputs were usable."""
        interface = self.interface.tuned(self.policy.tuning)
        observation, context = interface.observe(
            memory,
            estimate._replace(attitude=estimate.attitude.unit()),
            setpoint._replace(attitude=setpoint.attitude.unit()),
        )
        result = interface.act(context, self.policy.network(observation))
        sound = _finite([estimate, setpoint, result]) & jnp.isfinite(observation.sum())
        return *select(sound, result, interface.coast(memory)), sound


def _finite(scalars: Any) -> Array:
    return reduce(jnp.logical_and, map(jnp.isfinite, jax.tree.leaves(scalars)))
