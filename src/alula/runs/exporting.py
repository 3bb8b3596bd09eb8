"""Writing a run's pilot for a target."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from alula.core.errors import lookup
from alula.export.c import to_c
from alula.store.folder import refuse_existing, write

if TYPE_CHECKING:
    from alula.runs.run import Run

TARGETS = {"c": to_c}


def export(run: Run, to: str, out: Path, force: bool, accept_risk: bool = False) -> list[Path]:
    files = lookup("target", to, TARGETS)(run.pilot, run.recipe.airframe, run.recipe.task.settings.rate)
    if not force:
        refuse_existing(out, files)
    return write(out, files)
