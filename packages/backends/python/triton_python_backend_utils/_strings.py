"""The binary form of BYTES: each element in row-major order, after its length as four little-endian bytes."""

from __future__ import annotations

import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import TritonModelException

_LENGTH = struct.Struct("<I")


def serialize_byte_tensor(input_tensor: NDArray[Any]) -> bytes:
    """An element that is not bytes is written as its text, in UTF-8."""
    if input_tensor.dtype.kind not in "OS":
        raise TritonModelException(f"cannot serialize an array of {input_tensor.dtype} as BYTES")
    parts: list[bytes] = []
    for element in input_tensor.ravel().tolist():
        data = element if isinstance(element, bytes) else str(element).encode()
        parts += (_LENGTH.pack(len(data)), data)
    return b"".join(parts)


def deserialize_bytes_tensor(encoded_tensor: bytes | bytearray | memoryview | NDArray[Any]) -> NDArray[np.object_]:
    """Gives a flat array of bytes objects."""
    data = bytes(encoded_tensor)
    elements = []
    end = 0
    while end + _LENGTH.size <= len(data):
        start = end + _LENGTH.size
        end = start + _LENGTH.unpack_from(data, end)[0]
        elements.append(data[start:end])
    if end != len(data):
        raise TritonModelException("the BYTES data ends in the middle of an element")
    return np.array(elements, dtype=np.object_)
