import pytest

from benchmarks.c_step import largest_gaps

SLOW = pytest.mark.slow


@pytest.mark.parametrize(
    ("interface", "settings"),
    [
        ("pid", {}),
        ("rates", {}),
        ("gains", {"spiking": 8}),
        ("residual", {"ensemble": 2, "symmetric": True, "weighs": True}),
        pytest.param("attitude", {}, marks=SLOW),
        pytest.param("velocity", {}, marks=SLOW),
        pytest.param("screened", {}, marks=SLOW),
        pytest.param("motors", {"spiking": 64}, marks=SLOW),
    ],
)
def test_c_matches_python(untrained, compiled, scattered, interface, settings):
    run = untrained("racer", interface, scatter=0.05, **settings)
    command, memory = largest_gaps(run, compiled(run), *scattered)
    assert command < 1e-4 and memory < 1e-3
