"""The recipe: airframe × task × interface × learner, with every setting resolved."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import Field

from alula.airframes.files import PRESETS, load_airframe, parse_airframe
from alula.airframes.schema import Airframe
from alula.assess.check import CheckSettings
from alula.core.errors import InputError, lookup
from alula.core.settings import Settings, read_toml
from alula.pilots.pilot import Interface
from alula.runs.overrides import assign, full_key
from alula.runs.registry import INTERFACES, LEARNER_DEFAULTS, LEARNERS, TASKS
from alula.store.folder import FORMAT
from alula.tasks.control.pose import Pose

DEFAULT_AIRFRAME = "crazyflie"
CHOICES: dict[str, Mapping[str, Any]] = {"task": TASKS, "interface": INTERFACES, "learner": LEARNERS}


class Outline(Settings):
    """A recipe file's top level. Each choice is a name, or a table of its `name` and settings."""

    format: int = Field(FORMAT, ge=1)
    seed: int = Field(0, ge=0, lt=2**63)
    """A whole number; the same seed gives the same policy."""
    task: Any
    """Its name, as in task = "pose"."""
    interface: Any = "residual"
    learner: Any = "apg"
    check: dict[str, Any] = Field(default_factory=dict)
    airframe: Any = DEFAULT_AIRFRAME


@dataclass(frozen=True)
class Choice:
    name: str
    settings: Any


@dataclass(frozen=True)
class Recipe:
    seed: int
    task: Choice
    interface: Choice
    learner: Choice
    check: CheckSettings
    airframe: Airframe

    def to_table(self) -> dict[str, Any]:
        def plain(settings: Settings) -> dict[str, Any]:
            return settings.model_dump(mode="json", exclude_none=True)

        choices = {kind: {"name": getattr(self, kind).name, **plain(getattr(self, kind).settings)} for kind in CHOICES}
        return {
            "format": FORMAT,
            "seed": self.seed,
            **choices,
            "check": plain(self.check),
            "airframe": plain(self.airframe),
        }

    def to_toml(self) -> str:
        return tomli_w.dumps(self.to_table())

    def changed(self, settings: Mapping[str, Any]) -> Recipe:
        """With these settings, by their dotted keys."""
        return _parse(self.to_table(), "--set", settings) if settings else self

    def build_interface(self) -> Interface:
        return INTERFACES[self.interface.name].of(self.airframe, 1 / self.task.settings.rate, self.interface.settings)

    def build_task(self, interface: Interface, flown: Airframe | None = None) -> Pose:
        return TASKS[self.task.name].of(self.airframe, interface, self.task.settings, flown)


def read_recipe(path: Path) -> Recipe:
    return _parse(_read(path), str(path), {})


def resolve(
    task: str | Path,
    airframe: str | Path | Airframe | None = None,
    interface: str | None = None,
    algo: str | None = None,
    seed: int | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Recipe:
    """From a task's name or a recipe file, with whatever else is given taking its place."""
    if Path(task).suffix.lower() == ".toml":
        table, source = _read(Path(task)), str(task)
    else:
        table, source = {"task": str(task)}, ""
    table = Outline.parse(table, source).model_dump()
    defaults = _learner_defaults(table)
    for kind, name in (("interface", interface), ("learner", algo)):
        if name is not None and name != _named(table[kind]).get("name"):
            table[kind] = name
    # What the learner had only by default follows a change of interface or rate.
    table["learner"] = {key: value for key, value in _named(table["learner"]).items() if defaults.get(key) != value}
    if isinstance(airframe, Airframe):
        table["airframe"], airframe = airframe.model_dump(mode="json", exclude_none=True), None
    given = {key: value for key, value in (("airframe", airframe), ("seed", seed)) if value is not None}
    return _parse(table | given, source, settings or {})


def _read(path: Path) -> dict[str, Any]:
    table = read_toml(path)
    if "rotor" in table:
        raise InputError(f"{path}: this is an airframe, not a recipe; use: alula train pose --airframe {path}")
    if isinstance(table.get("format"), int) and table["format"] > FORMAT:
        raise InputError(f"{path}: format {table['format']} is newer than this Alula's, {FORMAT}; upgrade Alula")
    if isinstance(table.get("airframe"), str) and table["airframe"].lower() not in PRESETS:
        table["airframe"] = path.parent / table["airframe"]
    return table


def _named(choice: Any) -> dict[str, Any]:
    return dict(choice) if isinstance(choice, dict) else {"name": choice}


def _learner_defaults(table: Mapping[str, Any]) -> dict[str, Any]:
    """The learner's defaults that depend on the rest of the recipe."""
    task, interface, learner = (_named(table[kind]) for kind in CHOICES)
    if learner.get("name") != "apg":
        return {}
    rate = task.get("rate")
    defaults = LEARNERS["apg"].settings().model_dump()
    defaults |= LEARNER_DEFAULTS.get((str(interface.get("name")), "apg"), {})
    return defaults | ({"horizon": rate} if isinstance(rate, int) else {})  # one second


def _parse(table: Mapping[str, Any], source: str, settings: Mapping[str, Any]) -> Recipe:
    table = Outline.parse(table, source).model_dump(exclude_none=True)
    if not isinstance(table["airframe"], dict):
        table["airframe"] = load_airframe(str(table["airframe"])).model_dump(mode="json", exclude_none=True)
    types: dict[str, type[Settings]] = {"check": CheckSettings, "airframe": Airframe}
    for kind, registry in CHOICES.items():
        table[kind] = {"name": getattr(Outline(task=""), kind)} | _named(table[kind])
        types[kind] = lookup(kind, table[kind]["name"], registry).settings
    for key, value in settings.items():
        assign(table, full_key(key, types), value)

    source = " with ".join(filter(None, dict.fromkeys([source, "--set" if settings else ""])))
    table["learner"] = _learner_defaults(table) | table["learner"]
    return Recipe(
        seed=Outline.parse(table, source).seed,
        check=CheckSettings.parse(table["check"], source, ("check",)),
        airframe=parse_airframe(table["airframe"], source, ("airframe",)),
        **{kind: Choice(table[kind].pop("name"), types[kind].parse(table[kind], source, (kind,))) for kind in CHOICES},
    )
