import subprocess
import sys
from pathlib import Path

import pytest

import alula

EXAMPLES = sorted((Path(__file__).parents[1] / "examples").glob("*.py"))


@pytest.mark.parametrize("script", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_passes_and_its_run_loads_only_with_trust(script, tmp_path):
    subprocess.run([sys.executable, script], cwd=tmp_path, check=True)
    folder = max(tmp_path.glob("runs/**/policy.safetensors")).parent
    assert (folder / "source" / script.name).read_bytes() == script.read_bytes()
    with pytest.raises(alula.InputError, match="--trust"):
        alula.load(folder)
    assert alula.load(folder, trust=True).passed
