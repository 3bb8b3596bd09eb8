"""What another program's file says of a vehicle, which is seldom all that an airframe needs."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from alula.core.errors import InputError

MAX_BYTES = 10_000_000
MAX_INCLUDES = 100


@dataclass
class Draft:
    table: dict[str, Any]  # the airframe file's keys, as far as they are known
    notes: list[str] = field(default_factory=list)
    doubts: dict[str, str] = field(default_factory=dict)  # why the file's mass or arm cannot be used
    hover_throttle: float | None = None


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: larger than {MAX_BYTES // 10**6} MB, which no description of a vehicle is")
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def shared_by_rotors(rotors: list[dict[str, Any]], keys: tuple[str, ...]) -> dict[str, Any]:
    """The `[motor]` table: the first rotor's values of `keys`, which are taken out of each rotor that agrees."""
    motor = {key: rotors[0][key] for key in keys if all(key in rotor for rotor in rotors)}
    for rotor in rotors:
        for key, value in motor.items():
            if rotor[key] == value:
                del rotor[key]
    return motor
