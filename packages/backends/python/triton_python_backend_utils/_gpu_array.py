from __future__ import annotations

from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from ._cuda import Gpu
from ._errors import TritonModelException


class GpuArray:
    """Contiguous memory on a GPU, which is valid for as long as `owner` lives. It takes an array's place in a tensor."""

    __slots__ = ("address", "gpu", "nbytes", "owner", "shape")

    def __init__(self, gpu: Gpu, address: int, shape: tuple[int, ...], nbytes: int, owner: object) -> None:
        self.gpu = gpu
        self.address = address
        self.shape = shape
        self.nbytes = nbytes
        self.owner = owner

    def to_host(self, dtype: np.dtype[Any]) -> NDArray[Any]:
        """Waits for the kernels that may still be writing it."""
        array = np.empty(self.shape, dtype)
        self.gpu.synchronize()
        self.gpu.download(array, self.address)
        return array

    def __del__(self) -> None:
        # Python sets a pending exception aside during `__del__`, and a producer's deleter may not expect one.
        self.owner = None

    def __reduce__(self) -> NoReturn:
        raise TritonModelException("a tensor on a GPU cannot be pickled or deep-copied")
