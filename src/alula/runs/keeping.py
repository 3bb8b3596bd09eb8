"""What a run folder keeps so that its training can be repeated, wherever the folder is moved."""

import platform
import tomllib
from importlib.metadata import distribution, distributions
from pathlib import Path

import tomli_w

from alula.core.errors import InputError
from alula.core.settings import read_recipe_table
from alula.runs.recipe import Recipe
from alula.runs.resolving import EARLIER_RUNS
from alula.store.folder import PACKAGES, POLICY, RECIPE, SOURCE

ESSENTIAL = ("alula", "equinox", "jax", "jaxlib", "numpy", "optax")


def kept_files(recipe: Recipe) -> dict[str, bytes]:
    """Users' sources and the earlier runs that the recipe names; and last the recipe, which names these copies."""
    table, files = recipe.to_table(), dict[str, bytes]()
    for kind, choice in recipe.choices.items():
        if source := choice.source:
            table[kind]["name"] = f"{SOURCE}/{source.path.name}:{source.kind.__name__}"
            for name, text in source.files.items():
                if files.setdefault(f"{SOURCE}/{name}", text) != text:
                    raise InputError(f"{name}: two different files have this name; rename one")
    for key in EARLIER_RUNS:
        if key in table["learner"] and (earlier := Path(table["learner"][key])).is_dir():
            table["learner"][key] = key
            for path in filter(Path.is_file, [earlier / RECIPE, earlier / POLICY, *(earlier / SOURCE).rglob("*.py")]):
                files[f"{key}/{path.relative_to(earlier).as_posix()}"] = path.read_bytes()
    return files | {RECIPE: tomli_w.dumps(table).encode()}


def holds(folder: Path, files: dict[str, bytes]) -> bool:
    """Whether the folder is of the training that keeps these files. No code is run to find out."""

    def same(name: str) -> bool:
        if name == RECIPE:
            return read_recipe_table(folder / name) == tomllib.loads(files[name].decode())
        return (folder / name).read_bytes() == files[name]

    return all((folder / name).is_file() and same(name) for name in files)


def package_versions(recipe: Recipe) -> dict[str, str]:
    """As a requirements file. A user's own code may need anything that is installed."""
    own = recipe.has_own_code
    lines = {f"{each.name}=={each.version}\n" for each in (distributions() if own else map(distribution, ESSENTIAL))}
    return {PACKAGES: f"# Python {platform.python_version()}\n" + "".join(sorted(lines, key=str.lower))}
