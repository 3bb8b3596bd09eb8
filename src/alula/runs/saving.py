"""Finding a training's folder, and saving to it so that it always loads. Of several machines, the first writes."""

import re
from collections.abc import Mapping
from pathlib import Path

import jax

from alula.core import cluster
from alula.core.errors import InputError
from alula.core.policy import Policy
from alula.pilots.pilot import Interface
from alula.runs.keeping import holds, kept_files, package_versions
from alula.runs.recipe import Recipe
from alula.store.arrays import to_bytes
from alula.store.checkpoint import Checkpoint, one_seed
from alula.store.folder import CHECKPOINT, CURVES, METRICS, PACKAGES, POLICY, RECIPE, claim, default_folders, write
from alula.store.tensorboard import event_files


def publish(folder: Path, files: Mapping[str, str | bytes]) -> None:
    if cluster.leads():
        write(folder, files)


def find_folder(recipe: Recipe, out: Path | None, resume: bool) -> Path:
    if jax.process_count() > 1 and out is None:
        raise InputError("with several machines, give --out a folder that they all share")
    name = "-".join([recipe.task.label, *([recipe.airframe.name] if recipe.flies else [])])
    name, files = re.sub(r"[^\w-]+", "-", name)[:60], kept_files(recipe)
    found = next((each for each in ([out] if out else default_folders(name)) if resume and holds(each, files)), None)
    if resume and out and not found and (out / RECIPE).is_file():
        raise InputError(
            f"{out}: holds a training with other settings. Go on with it by: alula train {out / RECIPE} --resume; "
            f"or begin another from its policy, with --set start={out} and a new --out"
        )
    if found and found.resolve().name.startswith("seed-") and (whole := found.resolve().parent / RECIPE).exists():
        raise InputError(f"{found}: is one of several seeds, which go on together: alula train {whole} --resume")
    if found and (found / METRICS).exists() and not (found / CHECKPOINT).exists():
        raise InputError(f"{found}: has finished, and has no checkpoint; to train on, use --set start={found}")
    folder = found or claim(out, name, [*files, *_first_files(recipe)] if resume else [])
    cluster.wait()  # so that none mistakes the leader's first files for an earlier run's
    return folder


def _seed_folders(recipe: Recipe) -> list[str]:
    return [f"seed-{each.seed}" for each in recipe.each_seed()] if recipe.seeds > 1 else ["."]


def _first_files(recipe: Recipe) -> list[str]:
    names = [POLICY, PACKAGES, *kept_files(recipe)]
    return [f"{folder}/{name}" for folder in _seed_folders(recipe) for name in names]


class Saver:
    """One seed has the folder to itself. Several have one each within it, and share its checkpoint."""

    def __init__(self, recipe: Recipe, folder: Path, interface: Interface | None) -> None:
        self.recipe, self.folder, self.interface = recipe, folder, interface
        self.folders = [folder / name for name in _seed_folders(recipe)]
        self.logged = 0

    def begin(self, policies: Policy) -> None:
        """In this order, a folder that has a recipe has a policy."""
        versions = package_versions(self.recipe)
        for index, (each, folder) in enumerate(zip(self.recipe.each_seed(), self.folders, strict=True)):
            publish(folder, {POLICY: self._bytes(one_seed(policies, index)), **kept_files(each), **versions})
        if self.recipe.seeds > 1:
            publish(self.folder, kept_files(self.recipe))

    def save(self, state: Checkpoint, policies: Policy) -> None:
        """In this order, a checkpoint is never ahead of the logs."""
        whole = state.holding(cluster.fetch(state.learning))
        for index, folder in enumerate(self.folders):
            logs: dict[str, str | bytes] = {
                CURVES: state.to_csv(index),
                **event_files(state.curves(index), self.logged),
            }
            publish(folder, {POLICY: self._bytes(one_seed(policies, index)), **logs})
        publish(self.folder, {CHECKPOINT: whole.to_bytes()})
        self.logged = state.done

    def _bytes(self, policy: Policy) -> bytes:
        return to_bytes({"interface": self.interface, "policy": policy})
