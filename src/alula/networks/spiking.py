"""A layer of leaky integrate-and-fire neurons, trained through a surrogate gradient."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from alula.core.policy import Hidden, Recurrent
from alula.networks.mlp import MLP

TICKS = 4  # of the neurons in each step
KEPT = 0.97  # of a membrane's potential after a tick


@jax.custom_jvp
def spike(excess: Array) -> Array:
    """1 where a potential is above its threshold, and otherwise 0."""
    return jnp.where(excess > 0, 1.0, 0.0)


@spike.defjvp
def _surrogate(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    """A bell of height 1, so that the gradient of a neuron that fires is taken out by its reset, as its charge is."""
    (excess,), (change,) = primals, tangents
    return spike(excess), change / (1 + jnp.square(excess * excess))


class Spiking(Recurrent):
    """The inputs are currents. The outputs are read from the spikes of this step, and from nothing else."""

    currents: MLP
    readout: MLP
    neurons: int = eqx.field(static=True)

    def __init__(self, inputs: int, neurons: int, outputs: int, rng: np.random.Generator, bounded: int = 0) -> None:
        self.neurons = neurons
        self.currents, self.readout = MLP((inputs, neurons), rng, gain=1.0), MLP((neurons, outputs), rng, bounded)

    @property
    def hidden_size(self) -> int:
        return self.neurons

    def fire(self, potential: Hidden, x: Float[Array, " inputs"]) -> tuple[Hidden, Hidden]:
        """The potentials after a step, and each neuron's count of spikes in it."""
        # With no input a neuron fires on every other tick. It can neither owe spikes nor save them up.
        current, count = 0.5 + 0.5 * jnp.tanh(self.currents(x)), jnp.zeros_like(potential)
        for _ in range(TICKS):
            potential = KEPT * potential + current
            spikes = spike(potential - 0.5)
            potential, count = potential - spikes, count + spikes
        return potential, count

    def __call__(self, hidden: Hidden, x: Float[Array, " inputs"]) -> tuple[Hidden, Float[Array, " outputs"]]:
        hidden, count = self.fire(hidden, x)
        return hidden, self.readout(count * (2 / TICKS) - 1)
