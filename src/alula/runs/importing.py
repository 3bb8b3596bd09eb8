"""From another program's description of a vehicle to an airframe file."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from alula.airframes.files import parse_airframe
from alula.airframes.importers.draft import Draft
from alula.airframes.importers.estimates import Measures, complete
from alula.airframes.importers.formats import read_draft
from alula.airframes.schema import Airframe, Throttle
from alula.airframes.signals import restated
from alula.airframes.writing import to_toml
from alula.core.errors import InputError
from alula.runs.overrides import assign, full_key
from alula.store.folder import write


@dataclass(frozen=True)
class Imported:
    airframe: Airframe
    notes: tuple[str, ...]  # what was assumed or left out


def import_airframe(
    file: str | Path, out: str | Path | None = None, settings: Mapping[str, Any] | None = None, force: bool = False
) -> Imported:
    """Read a PX4 airframe or parameter file, SDF, URDF or an unfinished airframe file, and write it to `out`.

    `settings` are the airframe's dotted keys, and `arm`, `hover_throttle` and `spins`.
    """
    path = Path(file)
    if out is not None:
        check_out(Path(out), force)
    draft = read_draft(path)
    tables: dict[str, Any] = {"airframe": draft.table, "measures": {}}
    paths = {key: full_key(key, {"airframe": Airframe, "measures": Measures}) for key in settings or {}}
    signal = _set_signal(
        draft, {keys[2]: (settings or {})[key] for key, keys in paths.items() if keys[1:-1] == ["throttle"]}
    )
    for key, value in (settings or {}).items():
        if paths[key][1:-1] != ["throttle"]:
            assign(tables, paths[key], value)
        draft.doubts.pop("arm" if paths[key][-1] == "position" else paths[key][-1], None)
    airframe = complete(draft, Measures.parse(tables["measures"], "--set"), str(path))
    if signal and ["airframe", "motor", "thrust"] in paths.values():
        airframe = airframe.model_copy(update={"throttle": signal})
    elif signal:
        airframe = restated(airframe, signal)
    airframe = parse_airframe(airframe.model_dump(), str(path))
    if out is not None:
        write(Path(out).parent, {Path(out).name: to_toml(airframe, [f"Imported from {path.name}.", *draft.notes])})
    return Imported(airframe, tuple(draft.notes))


def check_out(out: Path, force: bool, *beside: Path) -> None:
    """Refuse to write an airframe where `--airframe` would not find it, or over anything unasked."""
    if out.suffix.lower() != ".toml" or out.is_dir():
        raise InputError(f"{out}: --out should name a file that ends in .toml")
    for path in (out, *beside):
        if path.exists() and not force:
            raise InputError(f"{path}: already exists; give --out another name, or add --force")


def _set_signal(draft: Draft, changes: dict[str, Any]) -> Throttle | None:
    """Change the draft's `[throttle]`; or, if its thrust curve must follow the change, return the new one."""
    earlier = draft.table.get("throttle")
    if not changes:
        return None
    if isinstance(earlier, dict) and changes.get("signal", earlier.get("signal")) == earlier.get("signal"):
        if "thrust" in draft.table.get("motor", ()):
            return Throttle.parse(earlier | changes, "--set", ("throttle",))
        changes = earlier | changes
    elif earlier and "thrust" in draft.table.get("motor", ()):
        draft.table["estimates"] = [*draft.table.get("estimates", ()), "motor.thrust"]
        draft.notes.append("The file's thrust curve is of another signal, and is only an estimate for this one.")
    draft.table["throttle"] = changes
    return None
