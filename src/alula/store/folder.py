"""The run folder, and writing into folders without losing anything."""

from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path

from alula.core.errors import InputError

FORMAT = 1
RECIPE, POLICY, METRICS, CURVES, REPORT = (
    "recipe.toml",
    "policy.safetensors",
    "metrics.json",
    "training.csv",
    "report.html",
)


def claim(folder: Path | None, name: str) -> Path:
    """An empty folder for a new run: the one given, or the first free one of runs/NAME, runs/NAME-2, …"""
    try:
        if folder is not None:
            if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
                raise InputError(f"{folder}: already holds something; give --out a new or empty folder")
            folder.mkdir(parents=True, exist_ok=True)
            return folder
        Path("runs").mkdir(exist_ok=True)
        names = (name if number == 1 else f"{name}-{number}" for number in count(1))
        return next(filter(_made, (Path("runs", name) for name in names)))
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}; give --out a folder that you can write to") from None


def _made(folder: Path) -> bool:
    try:
        folder.mkdir()
    except FileExistsError:
        return False
    return True


def refuse_existing(folder: Path, names: Iterable[str]) -> None:
    for name in names:
        if (folder / name).exists():
            raise InputError(f"{folder / name}: already exists; give --out another folder, or add --force")


def write(folder: Path, files: Mapping[str, str | bytes]) -> list[Path]:
    """Each file appears whole, or not at all."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            partial = folder / f".{name}.partial"
            partial.write_bytes(content.encode() if isinstance(content, str) else content)
            partial.replace(folder / name)
    except OSError as error:
        raise InputError(f"{folder}: cannot write there: {error.strerror}") from None
    return [folder / name for name in files]
