import re
from typing import Annotated, NamedTuple

import numpy as np
import pytest

import alula
from alula import InputError
from alula.core.spatial import LEVEL, ZERO, Quat, Vec
from alula.export.fields import Structs, _fields
from alula.export.text import safe_comment

pytest.importorskip("onnxruntime")
from benchmarks.guidance_step import BUNDLED_SORTIES, flat, largest_gaps, sensed
from benchmarks.onnx_step import OnnxPilot


@pytest.mark.slow
@pytest.mark.parametrize("name", BUNDLED_SORTIES)
def test_every_bundled_pilot_flies_alike_in_c_and_onnx(name, compiled):
    run = alula.load(name)
    if run.interface.exports:
        assert largest_gaps(run, [compiled(run), OnnxPilot(run)], sensed(run)).max() < 1e-3
    else:
        with pytest.raises(InputError, match="only in Python"):
            compiled(run)


def test_a_pilot_reads_its_image_alike_and_hovers_on_a_bad_pixel(compiled, scattered):
    run, rng = alula.load("builtin:navigate"), np.random.default_rng(0)
    blank, (rows, structure) = run.interface.blank(), scattered
    (image,) = (name for name, part in blank._asdict().items() if np.ndim(part) == 2)
    inputs = [
        (structure.unflatten(row)[0], blank._replace(**{image: rng.uniform(0, 20, getattr(blank, image).shape)}))
        for row in rows[:5]
    ]
    boards = compiled(run), OnnxPilot(run)
    assert largest_gaps(run, boards, inputs).max() < 1e-3
    estimate, brief = inputs[0]
    getattr(brief, image)[3, 4] = np.nan
    for board in boards:
        status, command = board.step(flat(estimate), flat(brief))
        assert status == 1 and command[2] == pytest.approx(9.81, abs=0.01) and np.isfinite(board.memory[0, :9]).all()


@pytest.mark.parametrize("name", BUNDLED_SORTIES)
def test_every_field_is_documented(name):
    run = alula.load(name)
    structs = Structs.of(run.interface, run.recipe.airframe)
    assert all(field.about for field in structs.setpoint + structs.command) or not run.interface.exports


def test_fields_follow_the_brief():
    class Pose(NamedTuple):
        place: Annotated[Vec, "m"]
        attitude: Quat

    class Brief(NamedTuple):
        image: Annotated[np.ndarray, "grey"]
        absent: None
        gate: Annotated[Pose, "of the gate"]

    assert list(_fields(Brief(np.zeros((2, 5)), None, Pose(ZERO, LEVEL)), "")) == [
        ("image", (2, 5), "grey"),
        ("gate_place", (3,), "m"),
        ("gate_attitude", (4,), "of the gate"),
    ]
    assert not re.search(r"\*/|/\*|\n", safe_comment("m/s² */ x\n/* y"))


@pytest.mark.parametrize(
    ("name", "target", "reason"),
    [("land", "crazyflie", "use --to c"), ("land", "px4-raptor", "use --to c"), ("governor", "c", "only in Python")],
)
def test_what_cannot_be_exported_is_refused(name, target, reason, tmp_path):
    with pytest.raises(InputError, match=reason):
        alula.load(f"builtin:{name}").export(target, tmp_path / "out")
    assert not (tmp_path / "out").exists()
