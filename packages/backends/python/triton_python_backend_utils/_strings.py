"""The binary form of BYTES: each element in row-major order, after its length as four little-endian bytes."""

from __future__ import annotations

import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import TritonModelException

_LENGTH = struct.Struct("<I")


class _CutShort(TritonModelException, struct.error):
    """Triton lets the error of `struct` through, so a model may catch that."""


def serialize_byte_tensor(input_tensor: NDArray[Any]) -> bytes | None:
    """None unless the array holds objects or bytes."""
    return serialize(input_tensor) if input_tensor.size == 0 or input_tensor.dtype.kind in "OS" else None


def serialize(array: NDArray[Any]) -> bytes:
    """An element that is not bytes is written as its text, in UTF-8."""
    parts: list[bytes] = []
    for element in array.ravel().tolist():
        data = element if isinstance(element, bytes) else str(element).encode()
        parts += (_LENGTH.pack(len(data)), data)
    return b"".join(parts)


def deserialize_bytes_tensor(encoded_tensor: bytes | bytearray | memoryview | NDArray[Any]) -> NDArray[np.object_]:
    """Gives a flat array of bytes objects."""
    data = bytes(encoded_tensor) if len(encoded_tensor) else b""
    elements = []
    end = 0
    while end + _LENGTH.size <= len(data):
        start = end + _LENGTH.size
        end = start + _LENGTH.unpack_from(data, end)[0]
        elements.append(data[start:end])
    if end != len(data):
        raise _CutShort("the BYTES data ends in the middle of an element")
    return np.array(elements, dtype=np.object_)
