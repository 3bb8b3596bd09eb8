"""A recurrent model of the surroundings, and a controller that acts on what it believes."""

from collections.abc import Callable

import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from alula.core.policy import Hidden, Recurrent
from alula.networks.gru import GRU


class WorldModel(Recurrent):
    """Its input begins with what is sensed. Its outputs are the actions, then what a perfect sensor would have read.

    The model gives only what that adds to the senses, so it has nothing to learn about what is in plain view.
    """

    model: GRU
    controller: Callable[[Array], Array]  # of the belief, the other inputs and the hidden state

    @property
    def hidden_size(self) -> int:
        return self.model.hidden_size

    def __call__(self, hidden: Hidden, x: Float[Array, " inputs"]) -> tuple[Hidden, Float[Array, " outputs"]]:
        hidden, unseen = self.model(hidden, x)
        sensed, others = jnp.split(x, [len(unseen)])
        belief = sensed + unseen
        return hidden, jnp.concatenate([self.controller(jnp.concatenate([belief, others, hidden])), belief / 2])
