import re
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from alula import InputError, Run
from alula.core.task import as_arrays
from alula.export.program import trace
from alula.pilots.pilot import Pilot
from alula.runs.resolving import resolve
from benchmarks.c_pilot import HOLD
from benchmarks.c_step import flown_inputs, largest_gaps

REST = [0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0]


@pytest.fixture(scope="module")
def motors():
    """Untrained, with weights large enough to matter."""
    recipe = resolve("pose", "beetle", "motors")
    interface, rng = as_arrays(recipe.build_interface()), np.random.default_rng(0)
    policy = jax.tree.map(lambda x: x + rng.normal(0, 0.03, x.shape).astype("f"), interface.policy(rng))
    return Run(None, recipe, Pilot(interface, policy))


@pytest.mark.parametrize(("name", "flights"), [("beetle", "beetle"), ("racer", "racer"), ("motors", "beetle")])
def test_c_matches_python_at_each_of_1000_steps(request, compiled, name, flights):
    run = request.getfixturevalue(name)
    command, memory = largest_gaps(run, compiled(run), *flown_inputs(request.getfixturevalue(flights)))
    assert command < 1e-5 and memory < 1e-4


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_a_non_finite_input_is_reported_and_survived(racer, compiled, bad):
    pilot, inputs = compiled(racer), np.concatenate([REST, [0, 0, 0.1], HOLD[3:]])
    for index in range(len(inputs)):
        broken = np.where(np.arange(len(inputs)) == index, bad, inputs)
        status, command = pilot.step(broken[:14], broken[14:])
        assert status != 0 and np.all((command > 0.3) & (command < 0.6))
        status, command = pilot.step(inputs[:14], inputs[14:])
        assert status == 0 and np.all((command >= 0) & (command <= 1))


def test_absurd_finite_inputs_leave_the_memory_sound(beetle, compiled):
    pilot, rng = compiled(beetle), np.random.default_rng(0)
    for _ in range(300):
        inputs = rng.normal(size=34) * 10.0 ** rng.choice([0, 0, 0, 0, 0, 0, 3, 15, 37], 34)
        command = pilot.step(inputs[:18], inputs[18:])[1]
        assert np.all((command[:4] >= 0) & (command[:4] <= 1) & (np.abs(command[4:]) <= 3.927))
    assert [pilot.step([*REST, 0, 0, 0, 23], HOLD)[0] for _ in range(3)][-1] == 0


def test_a_frame_that_leans_uses_only_the_setpoints_heading(racer, compiled):
    first, second = compiled(racer), compiled(racer)
    yawed, rolled_too = HOLD.copy(), HOLD.copy()
    yawed[9:13], rolled_too[9:13] = [0.8, 0, 0, 0.6], [0.8 * 0.8, 0.8 * 0.6, 0.6 * 0.6, 0.6 * 0.8]
    np.testing.assert_allclose(first.step(REST, yawed)[1], second.step(REST, rolled_too)[1], atol=1e-5)


def test_it_flies_in_l2f(compiled, tmp_path):
    pytest.importorskip("l2f")
    import alula
    from benchmarks.l2f_flight import Simulator, score

    result = score(compiled(alula.train("pose", Simulator(0).airframe(), out=tmp_path)))
    assert result["recovered"] == 100 and result["hold"] < 0.01 and result["eight"] < 0.02


def test_the_c_needs_only_math_and_keeps_no_state(racer, tmp_path):
    named = racer.recipe.airframe.model_copy(update={"name": "a */ #include <evil> ??/\n"})
    header, source = replace(racer, recipe=replace(racer.recipe, airframe=named)).export("c", tmp_path)
    text = header.read_text() + source.read_text()
    assert re.findall(r"#include\s*(\S+)", text) == ['"alula_pilot.h"', "<math.h>"]
    assert not re.search(r"static (?!const|void)|malloc|double", text)


def test_every_operation_and_move_is_translated(racer, compiled):
    matrix = np.random.default_rng(0).normal(size=(29, 16)).astype("f") / 9

    def network(x):
        x = jnp.tanh(x @ matrix + 0.1)
        unary = [jnp.sin, jnp.cos, jnp.tan, jnp.arcsin, jnp.arccos, jnp.arctan, jnp.exp, jnp.expm1, jnp.log1p, jnp.sign]
        unary += [jax.nn.sigmoid, jax.nn.relu, jnp.square, jnp.floor, jnp.ceil, lambda x: jnp.log(x + 2) ** 1.5]
        y = sum(function(x * 0.9) for function in unary) + (x + 2) ** -2 + (~(x <= 0) | (x == 1)) + x.astype(bool)
        grid = jnp.pad(y[::-1], 1)[2:].reshape(4, 4)
        return jnp.concatenate([(grid.T @ grid).max(axis=0) / 400, jnp.minimum(y[:2], y.min() + 1) / 20])

    run = replace(racer, pilot=Pilot(racer.pilot.interface, racer.pilot.policy._replace(network=network)))
    assert largest_gaps(run, compiled(run), *flown_inputs(racer))[0] < 1e-5


def test_an_unknown_primitive_is_refused_by_name():
    with pytest.raises(InputError, match="'erf'"):
        trace(lambda x: [jax.lax.erf(x)], ["x"])
