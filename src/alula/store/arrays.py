"""Pytrees in safetensors files: a tensor for each leaf, named by its path. Nothing is pickled."""

from pathlib import Path
from typing import Any, TypeVar

import jax
import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from alula.core.errors import InputError

T = TypeVar("T")
FIX = "copy the run again, or retrain it from its recipe.toml"


def _named(tree: Any) -> dict[str, np.ndarray]:
    return {
        jax.tree_util.keystr(path, simple=True, separator="."): np.array(leaf, jax.numpy.result_type(leaf), order="C")
        for path, leaf in jax.tree.leaves_with_path(tree)
    }


def to_bytes(tree: Any) -> bytes:
    return save(_named(tree))


def read_tensors(path: Path) -> dict[str, np.ndarray]:
    try:
        return load(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; {FIX}") from None
    except SafetensorError:
        raise InputError(f"{path}: cut off or damaged; {FIX}") from None


def unflatten(path: Path, tensors: dict[str, np.ndarray], like: T) -> T:
    """The file's tensors as a tree. They must have the names and shapes of `like`."""
    expected = _named(like)
    for name in sorted(expected.keys() | tensors.keys()):
        if name not in tensors or name not in expected or tensors[name].shape != expected[name].shape:
            raise InputError(f"{path}: '{name}' does not fit the recipe beside it; undo any edit to that, or {FIX}")
    return jax.tree.unflatten(jax.tree.structure(like), [tensors[name] for name in expected])


def read_weights(path: Path, like: T) -> T:
    tensors = read_tensors(path)
    for name, tensor in tensors.items():
        if not np.isfinite(tensor).all():
            raise InputError(f"{path}: '{name}' is not finite; {FIX}")
    return unflatten(path, tensors, like)


def read_policy(path: Path, like: T) -> T:
    """The policy alone, to start another training from. No recipe is read, so no code is run."""
    tensors = {name: tensor for name, tensor in read_tensors(path).items() if name.startswith("policy.")}
    if _shapes(tensors) != _shapes(_named({"policy": like})):
        raise InputError(f"{path}: its network is not of this recipe's shape; use the same interface, width and memory")
    return unflatten(path, tensors, {"policy": like})["policy"]


def _shapes(tensors: dict[str, np.ndarray]) -> dict[str, tuple[int, ...]]:
    return {name: tensor.shape for name, tensor in tensors.items()}
