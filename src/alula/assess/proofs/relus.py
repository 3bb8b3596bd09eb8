"""A network as the verifier sees it: affine layers, some with a ReLU after them."""

from collections.abc import Sequence
from typing import Any

import equinox as eqx
import numpy as np

from alula.core.moments import FURTHEST
from alula.core.policy import Policy
from alula.networks.mlp import MLP

MOST_WEIGHTS = 20_000_000


class Unsupported(Exception):
    """Sound input that the verifier cannot decide. The message says why."""


class Layer(eqx.Module):
    weights: Any  # outputs × inputs, in double precision
    biases: Any
    relu: bool = eqx.field(static=True, default=False)


def require_small(weights: int) -> None:
    if weights > MOST_WEIGHTS:
        raise Unsupported(f"the network has over {MOST_WEIGHTS:,} weights")


def run(layers: Sequence[Layer], x: Any) -> Any:
    """In the precision of `x`, by NumPy or JAX."""
    for layer in layers:
        x = layer.weights.astype(x.dtype) @ x + layer.biases.astype(x.dtype)
        x = x * (x > 0) if layer.relu else x
    return x


def of_policy(policy: Policy) -> list[Layer]:
    """From its observation, before any scaling, to its preferences."""
    network = policy.network
    if not (isinstance(network, MLP) and network.relu):
        raise Unsupported("the policy is not a plain network of ReLUs; train it with --set relu=true and no memory")
    if network.bounded:
        raise Unsupported("the policy's continuous actions end in a tanh; only choices can be verified")
    pairs = list(zip(network.weights, network.biases, strict=True))
    layers = [Layer(np.float64(w), np.float64(b), index < len(pairs) - 1) for index, (w, b) in enumerate(pairs)]
    if not policy.scaling:
        return layers
    # Clipping at ±F is relu(x + F) − relu(x − F) − F.
    scale, size = np.float64(1 / policy.scaling.deviation), len(policy.scaling.mean)
    shift, same = -scale * policy.scaling.mean, np.eye(size)
    edges = Layer(np.vstack([np.diag(scale)] * 2), np.concatenate([shift + FURTHEST, shift - FURTHEST]), True)
    return [edges, Layer(np.hstack([same, -same]), np.full(size, -FURTHEST)), *layers]
