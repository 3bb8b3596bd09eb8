"""Several networks, whose answer counts for less the more they disagree."""

from collections.abc import Callable, Sequence

import equinox as eqx
import jax.numpy as jnp
from jax import Array

from alula.core.spatial import total

TOLERANCE = 0.1  # the disagreement at which half of the answer is left


class Ensemble(eqx.Module):
    """It is trained as a whole. Where the answer is worth having, the members therefore learn to agree."""

    members: Sequence[Callable[[Array], Array]]

    def opinion(self, x: Array) -> tuple[Array, Array]:
        """The members' mean, and their disagreement: the variance about that mean, averaged over the outputs."""
        answers = [member(x) for member in self.members]
        mean = total(answers) / len(answers)
        return mean, total(jnp.square(answer - mean) for answer in answers).mean() / len(answers)

    def __call__(self, x: Array) -> Array:
        mean, variance = self.opinion(x)
        return mean / (1 + variance / TOLERANCE**2)
