"""The network that a recipe asks for."""

from collections.abc import Callable
from typing import Self

import numpy as np
from jax import Array
from pydantic import Field, model_validator

from alula.core.policy import Recurrent
from alula.core.settings import Settings
from alula.core.task import Actions
from alula.networks.gru import GRU
from alula.networks.mlp import MLP
from alula.networks.spiking import Spiking


class NetworkSettings(Settings):
    width: int = Field(48, ge=1, le=1024)
    """Units in each hidden layer."""
    depth: int = Field(2, ge=1, le=8)
    """Hidden layers, without memory."""
    relu: bool = False
    """ReLU units in place of tanh, without memory. Only such a policy can be verified."""
    memory: int = Field(0, ge=0, le=1024)
    """Units of a GRU, which follows one hidden layer; 0 for none."""
    spiking: int = Field(0, ge=0, le=1024)
    """Leaky integrate-and-fire neurons, in place of all the hidden layers; 0 for none."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.memory and self.spiking:
            raise ValueError("a network has `memory` or is `spiking`, not both")
        return self

    def build(self, inputs: int, actions: Actions, rng: np.random.Generator) -> Callable[[Array], Array] | Recurrent:
        if self.spiking:
            return Spiking(inputs, self.spiking, actions.outputs, rng, actions.continuous)
        if self.memory:
            return GRU(inputs, self.width, self.memory, actions.outputs, rng, actions.continuous)
        return MLP((inputs, *[self.width] * self.depth, actions.outputs), rng, actions.continuous, relu=self.relu)
