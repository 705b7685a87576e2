"""
Tensors in and out of the shared file. They are copied, so that an array is the model's to change or keep. Only the
front of the file is mapped: beyond it, a full disk must be an error and not a SIGBUS.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy import ndarray
from numpy.typing import NDArray
from triton_python_backend_utils import Tensor, deserialize_bytes_tensor
from triton_python_backend_utils._datatypes import BY_NAME, BYTES

from .mapping import Mapping
from .portable import Transfer, transfers

FD = 4
ALIGNMENT_BYTES = 64
# One system call moves less than 2 GiB.
MAX_TRANSFER_BYTES = 1 << 30
_OCTET: np.dtype[Any] = np.dtype(np.uint8)

WireTensor = tuple[str, str, Sequence[int], int, int]

front = Mapping()
_read_at, _write_at = transfers()


def read(wire: WireTensor) -> Tensor:
    name, type_name, shape, offset, byte_length = wire
    datatype = BY_NAME[type_name]
    extent, dtype = (byte_length, _OCTET) if datatype is BYTES else (shape, datatype.dtype)
    if offset + byte_length < front.byte_length:
        binary = ndarray(extent, dtype, front.memory, offset).copy()
    else:
        binary = np.empty(extent, dtype)
        _transfer(_read_at, binary, offset)
    array = deserialize_bytes_tensor(binary).reshape(shape) if datatype is BYTES else binary
    return Tensor._of(name, datatype, array, binary)


def write(tensors: Iterable[Tensor], offset: int) -> tuple[list[WireTensor], int]:
    """Takes up `footprint(tensors)` bytes from `offset`. Gives their descriptions, and where they end."""
    written: list[WireTensor] = []
    for tensor in tensors:
        binary = tensor._binary
        size = binary.nbytes
        if offset + size < front.byte_length:
            front.memory[offset : offset + size] = binary  # type: ignore[call-overload]
        else:
            _transfer(_write_at, binary, offset)
        written.append((tensor._name, tensor._datatype.name, tensor._array.shape, offset, size))
        offset += size + -size % ALIGNMENT_BYTES
    return written, offset


def footprint(*groups: Iterable[Tensor]) -> int:
    total = 0
    for tensors in groups:
        for tensor in tensors:
            total += tensor._binary.nbytes
            total += -total % ALIGNMENT_BYTES
    return total


def _transfer(move: Transfer, array: NDArray[Any], offset: int) -> None:
    size = array.nbytes
    done = move(FD, [array], offset) if 0 < size <= MAX_TRANSFER_BYTES else 0
    while done < size:
        moved = move(FD, [array.reshape(-1).view(np.uint8)[done : done + MAX_TRANSFER_BYTES]], offset + done)
        if moved == 0:
            raise OSError("the shared region ends inside a tensor")
        done += moved
