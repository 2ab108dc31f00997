"""The form in which masks cross to a worker and back."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..results import Result


@dataclass(frozen=True)
class Packed:
    """A boolean array at one bit a voxel."""

    bits: np.ndarray
    shape: tuple[int, ...]

    @classmethod
    def of(cls, mask: np.ndarray) -> "Packed":
        return cls(np.packbits(mask), mask.shape)

    def unpacked(self) -> np.ndarray:
        return np.unpackbits(self.bits, count=math.prod(self.shape)).view(bool).reshape(self.shape)


@dataclass(frozen=True)
class PackedResult:
    """A `Result` with its mask packed, and the filter's response if that was asked for."""

    rest: Result
    mask: Packed
    response: np.ndarray | None = None

    @classmethod
    def of(cls, result: Result, response: np.ndarray | None = None) -> "PackedResult":
        return cls(replace(result, mask=np.zeros(0, bool)), Packed.of(result.mask), response)

    def unpacked(self) -> Result:
        return replace(self.rest, mask=self.mask.unpacked())
