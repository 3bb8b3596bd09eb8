"""What is learned, and how it turns an observation into outputs."""

from abc import abstractmethod
from collections.abc import Callable

import equinox as eqx
import jax
import numpy as np
from jax import Array
from jaxtyping import Float

from alula.core.moments import Moments

Hidden = Float[Array, " hidden"]


class Recurrent(eqx.Module):
    """A network with a hidden state, which is zero when an episode starts."""

    @property
    @abstractmethod
    def hidden_size(self) -> int: ...

    @abstractmethod
    def __call__(self, hidden: Hidden, x: Array) -> tuple[Hidden, Array]: ...


class Policy(eqx.Module):
    """The network's outputs are the continuous actions, within ±1, then a preference for each option of each choice."""

    network: Callable[[Array], Array] | Recurrent
    tuning: Float[Array, " tuning"] = eqx.field(default_factory=lambda: np.zeros(0, np.float32))
    """The task's own free numbers, such as a controller's gains."""
    scaling: Moments | None = None
    """Of the observations so far, for a task that does not scale its own."""
    sees: str = eqx.field(static=True, default="actor")
    """The observation group that it reads."""

    @property
    def hidden_size(self) -> int:
        return self.network.hidden_size if isinstance(self.network, Recurrent) else 0

    def __call__(self, hidden: Hidden, observation: Array) -> tuple[Hidden, Array]:
        """The new hidden state, which is empty unless the network is recurrent, and the outputs.

        Agents share it: each has a row of the observation and of the outputs, and a stretch of the hidden state.
        """
        if observation.ndim == 1:
            return self._alone(hidden, observation)
        hidden, outputs = jax.vmap(self._alone)(hidden.reshape(len(observation), self.hidden_size), observation)
        return hidden.ravel(), outputs

    def _alone(self, hidden: Hidden, observation: Array) -> tuple[Hidden, Array]:
        x = self.scaling.standardize(observation) if self.scaling else observation
        return self.network(hidden, x) if isinstance(self.network, Recurrent) else (hidden, self.network(x))
