"""An array among settings, so that a recipe holds a large scenario exactly, and is quick to read."""

import zlib
from base64 import b64decode, b64encode
from math import prod
from typing import Any, Literal, Self

import numpy as np
from pydantic import NonNegativeInt, model_validator

from alula.core.settings import Settings

MOST_NUMBERS = 50_000_000


class Block(Settings):
    shape: tuple[NonNegativeInt, ...]
    type: Literal["<f8", "<f4", "<i8", "<i4", "<i2", "|i1", "|b1"]
    data: str
    """The bytes, compressed by zlib, in Base64."""

    @classmethod
    def of(cls, values: Any) -> Self:
        array = np.asarray(values)
        data = b64encode(zlib.compress(array.tobytes())).decode()
        return cls.model_validate({"shape": array.shape, "type": array.dtype.str, "data": data})

    @property
    def array(self) -> np.ndarray:
        size = prod(self.shape) * np.dtype(self.type).itemsize
        content = zlib.decompressobj().decompress(b64decode(self.data), size + 1)
        return np.frombuffer(content, self.type).reshape(self.shape)

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if prod(self.shape) > MOST_NUMBERS:
            raise ValueError(f"holds more than {MOST_NUMBERS:,} numbers")
        try:
            _ = self.array
        except (ValueError, zlib.error):
            raise ValueError("its data is damaged; give the scenario's own file with --scenario") from None
        return self
