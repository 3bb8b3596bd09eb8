"""A small convolutional encoder, and a recurrent network that sees through one."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from alula.core.errors import InputError
from alula.core.policy import Hidden, Recurrent
from alula.networks.gru import GRU
from alula.networks.mlp import MLP, draw_weights

LEAK = 0.05


class Layer(NamedTuple):
    """Without padding. It is three times quicker if the stride is the kernel's size, so that no patches overlap."""

    kernel: int
    stride: int
    channels: int


LAYERS = (Layer(2, 2, 16), Layer(2, 2, 32))


class Encoder(eqx.Module):
    """Patches times a matrix: on a CPU, its gradient is up to eight times quicker than that of XLA's convolution."""

    weights: list[Float[Array | np.ndarray, "patch channels"]]
    biases: list[Float[Array | np.ndarray, " channels"]]
    shape: tuple[int, ...] = eqx.field(static=True)  # height, width, and channels if there are several
    layers: tuple[Layer, ...] = eqx.field(static=True)
    size: int = eqx.field(static=True)  # of its output

    def __init__(self, shape: Sequence[int], rng: np.random.Generator, layers: Sequence[Layer] = LAYERS) -> None:
        self.shape, self.layers, self.weights, self.biases = tuple(shape), tuple(layers), [], []
        height, width, depth = shape[0], shape[1], prod(shape[2:])
        for kernel, stride, channels in layers:
            if kernel > min(height, width):
                raise InputError(f"an image {shape[1]} wide and {shape[0]} high is too small for the network")
            self.weights.append(draw_weights(rng, kernel * kernel * depth, channels, 2**0.5).T.copy())
            self.biases.append(np.zeros(channels, np.float32))
            height, width, depth = (height - kernel) // stride + 1, (width - kernel) // stride + 1, channels
        self.size = height * width * depth

    def __call__(self, image: Array) -> Float[Array, " size"]:
        """The image may be flattened."""
        x = image.reshape(*self.shape[:2], -1)
        for layer, weights, biases in zip(self.layers, self.weights, self.biases, strict=True):
            patches = _patches(x, layer.kernel, layer.stride)
            x = jax.nn.leaky_relu(patches.reshape(-1, len(weights)) @ weights + biases, LEAK)
            x = x.reshape(*patches.shape[:2], -1)
        return x.ravel()


class Sighted(Recurrent):
    """Its input is a flattened image, then `others` more numbers. Those join the image's features in a dense layer.

    A GRU follows, or with a `memory` of 0 a second dense layer.
    """

    encoder: Encoder
    head: GRU | MLP

    def __init__(
        self,
        shape: Sequence[int],
        others: int,
        outputs: int,
        rng: np.random.Generator,
        *,
        layers: Sequence[Layer] = LAYERS,
        width: int = 64,
        memory: int = 64,
        bounded: int = 0,
    ) -> None:
        self.encoder = Encoder(shape, rng, layers)
        features, inputs = self.encoder.size, self.encoder.size + others
        self.head = (
            GRU(inputs, width, memory, outputs, rng, bounded).eased()
            if memory
            else MLP((inputs, width, width, outputs), rng, bounded, relu=True)
        )
        # The few other inputs start with as much say as the many features.
        first = self.head.encoder if isinstance(self.head, GRU) else self.head
        first.weights[0] = np.hstack([draw_weights(rng, size, width, 0.7) for size in (features, others) if size])

    @property
    def hidden_size(self) -> int:
        return self.head.hidden_size if isinstance(self.head, GRU) else 0

    def __call__(self, hidden: Hidden, x: Float[Array, " inputs"]) -> tuple[Hidden, Float[Array, " outputs"]]:
        image, others = jnp.split(x, [prod(self.encoder.shape)])
        # No gradient is wanted of an image, and it would cost a transposition and the largest product.
        seen = jnp.concatenate([self.encoder(jax.lax.stop_gradient(image)), others])
        return self.head(hidden, seen) if isinstance(self.head, GRU) else (hidden, self.head(seen))


def _patches(x: Float[Array, "height width depth"], kernel: int, stride: int) -> Float[Array, "rows columns patch"]:
    rows, columns = ((size - kernel) // stride + 1 for size in x.shape[:2])
    if kernel == stride:
        tiles = x[: rows * kernel, : columns * kernel].reshape(rows, kernel, columns, -1)
        return tiles.transpose(0, 2, 1, 3).reshape(rows, columns, -1)
    height, width = (rows - 1) * stride + 1, (columns - 1) * stride + 1
    shifted = [
        jax.lax.slice(x, (top, left, 0), (top + height, left + width, x.shape[2]), (stride, stride, 1))
        for top, left in np.ndindex(kernel, kernel)
    ]
    return jnp.concatenate(shifted, axis=-1)
