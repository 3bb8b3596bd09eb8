"""Pytrees in safetensors files: a tensor for each leaf, named by its path. Nothing is pickled."""

from pathlib import Path
from typing import Any, TypeVar

import jax
import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from alula.core.errors import InputError

T = TypeVar("T")


def _named(tree: Any) -> dict[str, np.ndarray]:
    return {
        jax.tree_util.keystr(path, simple=True, separator="."): np.array(leaf, np.float32, order="C")
        for path, leaf in jax.tree.leaves_with_path(tree)
    }


def to_bytes(tree: Any) -> bytes:
    return save(_named(tree))


def read_arrays(path: Path, like: T) -> T:
    """The tree in the file, which must have the names and shapes of `like`."""
    fix = "copy the run again, or retrain it from its recipe.toml"
    try:
        stored = load(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; {fix}") from None
    except SafetensorError:
        raise InputError(f"{path}: cut off or damaged; {fix}") from None
    expected = _named(like)
    for name in sorted(expected.keys() | stored.keys()):
        if name not in stored or name not in expected or stored[name].shape != expected[name].shape:
            raise InputError(f"{path}: '{name}' does not fit the recipe beside it; undo any edit to that, or {fix}")
        if not np.isfinite(stored[name]).all():
            raise InputError(f"{path}: '{name}' is not finite; {fix}")
    return jax.tree.unflatten(jax.tree.structure(like), [stored[name].astype(np.float32) for name in expected])
