"""The file that holds the host's tensors. Inputs are copied out of it, so that they are the model's to change or keep."""

from __future__ import annotations

import mmap
import os
import sys
import threading
from collections.abc import Sequence
from typing import Any

from numpy import ndarray
from triton_python_backend_utils import Tensor, deserialize_bytes_tensor
from triton_python_backend_utils._datatypes import BY_NAME, BYTES

from .frames import Words

FD = 4
_TYPE_NAMES = "BOOL UINT8 UINT16 UINT32 UINT64 INT8 INT16 INT32 INT64 FP16 BF16 FP32 FP64 BYTES"
_TYPES = [BY_NAME[name] for name in _TYPE_NAMES.split()]
TYPE_NUMBERS = {datatype.name: number for number, datatype in enumerate(_TYPES)}


class GpuBlock:
    """Takes the place of a GPU tensor's array while it is read from a frame or written to one."""

    __slots__ = ("byte_length", "memory", "offset", "shape")

    def __init__(self, memory: int, offset: int, shape: Words, byte_length: int) -> None:
        self.memory = memory
        """The number of a GPU arena, or 0 for a tensor that is to be downloaded to this arena."""
        self.offset = offset
        self.shape = shape
        self.byte_length = byte_length

    @property
    def nbytes(self) -> int:
        """What it takes of a lease."""
        return 0 if self.memory else self.byte_length


class Arena:
    def __init__(self, claims_offset: int) -> None:
        self.memory: Any = mmap.mmap(FD, claims_offset)
        self._claims = memoryview(mmap.mmap(FD, os.fstat(FD).st_size - claims_offset, offset=claims_offset)).cast("i")
        self._fence = threading.Lock()
        if sys.platform == "linux":
            # A core dump would fill every page.
            self.memory.madvise(mmap.MADV_DONTDUMP)
        # A child that the model forks must not write in its parent's name.
        os.register_at_fork(after_in_child=lambda: setattr(self, "memory", None))

    def start(self, claim: int) -> bool:
        """False if the job has been recalled. `packages/workers/src/claims.ts` has the rule."""
        # Python has no atomic store, but the lock keeps the read from overtaking the write.
        with self._fence:
            self._claims[2 * claim] = 1
        with self._fence:
            return self._claims[2 * claim + 1] == 0

    def read(self, words: Words, at: int, names: Sequence[str]) -> tuple[list[Tensor], int]:
        """Reads the list of tensors that starts at word `at`, and gives where it ends."""
        tensors = []
        array: object
        binary: Any
        end = at + 1
        for _ in range(words[at]):
            index, number, memory, offset, byte_length, rank = words[end : end + 6]
            end += 6 + rank
            datatype, shape = _TYPES[number], words[end - rank : end]
            if memory:
                array = binary = GpuBlock(memory, offset, shape, byte_length)
            elif datatype is BYTES:
                binary = ndarray(byte_length, "uint8", self.memory, offset).copy()
                array = deserialize_bytes_tensor(binary).reshape(shape)
            else:
                array = binary = ndarray(shape, datatype.dtype, self.memory, offset).copy()
            tensors.append(Tensor._of(names[index], datatype, array, binary))
        return tensors, end
