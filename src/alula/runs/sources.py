"""Users' own tasks, interfaces and learners, named as FILE.py:Class."""

from __future__ import annotations

import sys
import traceback
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from alula.core import IMPORTED_AT
from alula.core.errors import InputError, suggest

UNSAVED = "unsaved.py"  # stands for the file of a class from a notebook, or from inside a function

_modules: dict[Path, tuple[ModuleType, dict[str, bytes]]] = {}
_loading: list[Path] = []


@dataclass(frozen=True)
class Source:
    kind: type
    path: Path
    files: dict[str, bytes]  # it, and what it imports from beside it, by their paths from its folder

    @property
    def name(self) -> str:
        return f"{self.path}:{self.kind.__name__}"


def is_source(name: object) -> bool:
    return isinstance(name, str) and (".py:" in name or name.endswith(".py"))


def load_source(name: str, base: type) -> Source:
    """Runs the file, unless it has been run as it now stands."""
    file, _, attribute = name.rpartition(":") if ".py:" in name else (name, "", "")
    path = Path(file).resolve()
    if not (path.is_file() or (path.name == UNSAVED and path in _modules)):
        fix = ": the class was in no file when it was trained. Save it there" * (path.name == UNSAVED)
        raise InputError(f"{file}: no such file{fix}")
    if path not in _modules or not _unchanged(path.parent, _modules[path][1]):
        _modules[path] = _run(path)
    module, files = _modules[path]
    kinds = {
        key: kind
        for key, kind in vars(module).items()
        if isinstance(kind, type) and issubclass(kind, base) and key == kind.__name__
        if not kind.__module__.startswith("alula.")
    }
    if not kinds:
        raise InputError(f"{file}: defines no {base.__name__}")
    if not attribute:
        raise InputError(f"{file}: name the class too, as in {file}:{next(iter(kinds))}")
    if attribute not in kinds:
        raise InputError(f"{file}: has no {base.__name__} named '{attribute}'; {suggest(attribute, kinds)}")
    kind: Any = kinds[attribute]
    if kind.__abstractmethods__:
        raise InputError(f"{name}: must define {', '.join(sorted(kind.__abstractmethods__))}")
    return Source(kind, path, files)


def name_of(kind: type) -> str:
    """The name by which `load_source` finds a class. Its file is run again only if it may have changed."""
    module = sys.modules.get(kind.__module__)
    if not (module and getattr(module, "__file__", None) and vars(module).get(kind.__name__) is kind):
        path, module = Path(f"/{id(kind)}", UNSAVED).resolve(), ModuleType("unsaved")
        setattr(module, kind.__name__, kind)
        _modules[path] = module, {}
    elif (path := Path(str(module.__file__)).resolve()) not in _modules:
        files = _files(path)
        if all((path.parent / name).stat().st_mtime < IMPORTED_AT for name in files):
            _modules[path] = module, files
    return f"{path}:{kind.__name__}"


def refuse_while_loading() -> None:
    if _loading:
        raise InputError(f'{_loading[-1]}: trains when it is imported; put that under if __name__ == "__main__":')


def _run(path: Path) -> tuple[ModuleType, dict[str, bytes]]:
    module, before = ModuleType(f"{path.stem}_{len(sys.modules)}"), set(sys.modules)
    module.__file__ = str(path)
    sys.path.insert(0, str(path.parent))
    _loading.append(path)
    try:
        sys.modules[module.__name__] = module
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
        return module, _files(path)
    except InputError:
        raise
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        raise InputError(f"{path}{f', line {lines[-1]}' if lines else ''}: {type(error).__name__}: {error}") from error
    finally:
        _loading.pop()
        sys.path.remove(str(path.parent))
        for name in _neighbours(path.parent).keys() - before:  # another run may have its own of the same name
            del sys.modules[name]


def _neighbours(folder: Path) -> dict[str, Path]:
    """The modules that were imported from this folder, and are not installed there."""
    found = {}
    for name, module in list(sys.modules.items()):
        file, stem = getattr(module, "__dict__", {}).get("__file__"), folder.joinpath(*name.split("."))
        if file in (f"{stem}.py", str(stem / "__init__.py")) and name.partition(".")[0] != "alula":
            found[name] = Path(file)
    return {} if folder.name == "site-packages" else found


def _files(path: Path) -> dict[str, bytes]:
    paths = [path, *_neighbours(path.parent).values()]
    return {each.relative_to(path.parent).as_posix(): each.read_bytes() for each in paths}


def _unchanged(folder: Path, files: dict[str, bytes]) -> bool:
    return all((folder / name).is_file() and (folder / name).read_bytes() == text for name, text in files.items())
