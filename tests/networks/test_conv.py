import jax
import numpy as np
import pytest
from jax import lax

from alula.networks.conv import LEAK, Encoder, Layer, Sighted


def test_the_encoder_is_a_convolution():
    rng = np.random.default_rng(0)
    encoder, image = Encoder((13, 17, 2), rng, [Layer(2, 2, 4), Layer(3, 2, 5)]), rng.normal(size=(13, 17, 2))

    def convolved(x):
        for (kernel, stride, channels), weights in zip(encoder.layers, encoder.weights, strict=True):
            kernels, layout = weights.reshape(kernel, kernel, -1, channels), ("NHWC", "HWIO", "NHWC")
            x = jax.nn.leaky_relu(
                lax.conv_general_dilated(x, kernels, (stride,) * 2, "VALID", None, None, layout), LEAK
            )
        return x.reshape(encoder.size)

    np.testing.assert_allclose(jax.jit(Encoder.__call__)(encoder, image), jax.jit(convolved)(image[None]), atol=1e-5)


@pytest.mark.parametrize("memory", [0, 8])
def test_only_a_network_with_memory_answers_the_same_image_differently(memory):
    network = Sighted((12, 16), 3, 2, np.random.default_rng(0), memory=memory)
    step, x = jax.jit(Sighted.__call__), np.ones(12 * 16 + 3)
    hidden, first = step(network, np.zeros(memory, np.float32), x)
    assert (step(network, hidden, x)[1] != first).any() == bool(memory)
