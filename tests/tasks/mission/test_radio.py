import jax
import numpy as np
import pytest

from alula.core.spatial import ZERO, Vec
from alula.tasks.mission.links import Links, LinkSettings
from alula.tasks.mission.radio import MEMORY, Packet, Radio, RadioSettings

KEY = np.uint32([3, 4])


def test_packets_are_lost_as_often_as_asked_and_stay_lost():
    radio = Radio.of(RadioSettings(loss=0.3, delay=0.25), 10)
    last_heard = jax.jit(lambda steps: radio.last_heard(KEY, steps, np.arange(100)[:, None], np.arange(100))[1])
    before, after = np.array([last_heard(steps) for steps in (0.0, 1.0)])
    assert [(before == age).mean() for age in (2, 3, 4, 5)] == pytest.approx([0, 0.7, 0.21, 0.063], abs=0.015)
    assert ((after == 3) | (after == np.minimum(before + 1, 2 + MEMORY))).all()
    assert abs(np.corrcoef(before.ravel(), before.T.ravel())[0, 1]) < 0.05


def test_a_vehicle_hears_the_past_of_those_in_range():
    @jax.jit
    def listen(radio, present):
        def at(step):
            return Vec(np.float32([0, 1, 3, 9]), np.full(4, 0.1 * step), np.zeros(4))

        log = radio.start(Packet(at(0), ZERO, ZERO, (0.0,)))
        for step in range(1, 6):
            log = radio.send(log, Packet(at(step), at(0), at(0), (np.arange(4.0) + 10 * step,)))
        return radio.listen(KEY, 6.0, log, at(6), np.full(4, 0.2), present, 3)[1]

    heard = listen(Radio.of(RadioSettings(loss=0, delay=0.2), 10), np.ones(4, bool))
    assert heard.heard.sum(0).tolist() == [2, 2, 2, 0] and heard.message[0, :, 0].tolist() == [41, 42, 0]
    np.testing.assert_allclose([heard.position.y[0, 0], heard.age[0, 0]], [0.4, 0.2], rtol=1e-5)
    assert listen(Radio.of(RadioSettings(loss=0, delay=0.2), 10), np.arange(4) != 1).message[0, 0, 0] == 42
    assert not listen(Radio.of(RadioSettings(loss=1, delay=0.2), 10), np.ones(4, bool)).heard.any()


def margins(xs, user, flying=(True, True), jammer=0.0, **settings):
    links, vehicles = (
        Links(**dict(LinkSettings(jammer=jammer, **settings))),
        Vec(np.float32(xs), np.zeros(2), np.full(2, 35.0)),
    )
    users = Vec(np.float32([user]), np.zeros(1), np.zeros(1))
    return jax.jit(Links.margins)(links, Vec(0.0, 0.0, 35.0), vehicles, np.array(flying), users, Vec(100.0, 0.0, 0.0))


def test_a_user_is_served_only_through_a_route_to_the_base():
    relayed = margins([80, 160], 160, interference=0)
    assert relayed.access[0, 1] == pytest.approx(20 * np.log10(70 / 35), abs=0.01)
    assert relayed.users[0] == pytest.approx(20 * np.log10(90 / 80), abs=0.01)
    assert margins([80, 160], 160, flying=(False, True)).users[0] < 0
    assert margins([60, 160], 160).users[0] < 0


def test_interference_and_a_jammer_cost_margin():
    assert margins([80, 80], 80, interference=0).users[0] > 0 > margins([80, 80], 80, interference=0.5).users[0]
    assert margins([80, 160], 160, jammer=1.0).route.max() < 0
