import subprocess
import sys

import pytest

from alula.runs.registry import INTERFACES, LEARNERS, OWN_SIMULATORS, TASKS


@pytest.mark.parametrize("registry", [TASKS, INTERFACES, LEARNERS, *OWN_SIMULATORS.values()])
def test_every_name_leads_to_its_entry_and_back(registry):
    assert [registry.name_of(entry) for entry in registry.values()] == list(registry)


def test_training_imports_only_what_it_is_asked_for():
    code = "import sys, alula.runs.training; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout.split()
    assert "alula.runs.registry" in modules and not {"scipy.linalg", "alula.tasks.operations"} & set(modules)
