import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import alula

FOLDER = Path(__file__).parents[1] / "examples"
EXAMPLES = sorted(FOLDER.glob("own_*.py"))


@pytest.mark.parametrize("script", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_passes_and_its_run_loads_only_with_trust(script, tmp_path):
    subprocess.run([sys.executable, script], cwd=tmp_path, check=True)
    folder = max(tmp_path.glob("runs/**/policy.safetensors")).parent
    assert (folder / "source" / script.name).read_bytes() == script.read_bytes()
    with pytest.raises(alula.InputError, match="--trust"):
        alula.load(folder)
    assert alula.load(folder, trust=True).passed


@pytest.mark.slow
def test_a_policy_trained_on_a_fitted_model_flies_the_true_vehicle_better(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    checks = runpy.run_path(str(FOLDER / "model_based.py"))["main"]()
    assert checks["fit"].passed
    assert checks["fit"].metrics["tracking_error"] < checks["guess"].metrics["tracking_error"] / 2
