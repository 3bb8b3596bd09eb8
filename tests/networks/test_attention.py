import equinox as eqx
import numpy as np

from alula.networks.attention import Attention


def test_it_heeds_who_is_there_and_not_their_order_or_the_absent():
    rng = np.random.default_rng(0)
    network = eqx.filter_jit(Attention(2, [(10, 3)], 8, 2, rng))
    members = np.column_stack([np.arange(10) < 6, rng.normal(size=(10, 2))])

    def outputs(members):
        return np.asarray(network(np.float32([0.3, -0.2, *members.ravel()])))

    usual, scale = outputs(members), np.abs(outputs(members)).max()
    assert np.abs(outputs(rng.permutation(members)) - usual).max() < 1e-5 * scale
    assert (outputs(np.where(members[:, :1], members, members * 5)) == usual).all()
    assert np.abs(outputs(members * (np.arange(10) > 0)[:, None]) - usual).max() > 1e-3 * scale
    assert np.isfinite(outputs(members * 0)).all()
