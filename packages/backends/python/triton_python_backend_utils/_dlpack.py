"""
DLPack, by way of NumPy's own support for it. NumPy refuses BF16, and before 1.25 also BOOL, so those two pass through
it as unsigned integers of the same width, and the type code is rewritten in the capsule.
"""

from __future__ import annotations

import ctypes
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._datatypes import BF16, BOOL, BYTES, DataType, datatype_of
from ._errors import TritonModelException, mistyped

CPU = (1, 0)
# Ordinary memory, and the pinned memory of CUDA and of ROCm.
_HOST_DEVICE_TYPES = (1, 3, 11)

_UNSIGNED_CODE = 1
_CODES = {BF16: 4, BOOL: 6}
_DISGUISED = {(code, datatype.dtype.itemsize * 8): datatype for datatype, code in _CODES.items()}

# Where the DLTensor starts in each kind of capsule.
_HEADER_OFFSETS = {b"dltensor": 0, b"dltensor_versioned": 32}


class _Header(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("rank", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
    )


# Prototypes of our own, since other libraries set the argument types of the shared ones in `ctypes.pythonapi`.
_is_capsule = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_IsValid", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _header(capsule: object) -> _Header:
    for name, offset in _HEADER_OFFSETS.items():
        if _is_capsule(capsule, name):
            return _Header.from_address(_capsule_pointer(capsule, name) + offset)
    if type(capsule).__name__ == "PyCapsule":
        raise TritonModelException("the capsule holds no DLPack tensor, or has been used already")
    raise mistyped("a DLPack tensor", "a capsule or an object with __dlpack__", capsule)


class _Producer:
    """NumPy takes only objects, not capsules."""

    def __init__(self, capsule: object) -> None:
        self._capsule = capsule

    def __dlpack__(self, **_options: object) -> Any:
        return self._capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return CPU


def to_capsule(array: NDArray[Any], datatype: DataType, **options: Any) -> Any:
    if datatype is BYTES:
        raise TritonModelException("DLPack does not support BYTES tensors")
    if not array.flags.writeable:
        # The first version of DLPack cannot say that memory is read-only.
        array = array.copy()
    if datatype not in _CODES:
        return array.__dlpack__(**options)
    capsule = array.view(f"u{array.itemsize}").__dlpack__(**options)
    _header(capsule).code = _CODES[datatype]
    return capsule


def to_array(source: Any) -> tuple[NDArray[Any], DataType]:
    """The array shares the source's memory if that is on the host."""
    capsule = _host_capsule(source)
    header = _header(capsule)
    disguised = _DISGUISED.get((header.code, header.bits))
    if disguised:
        header.code = _UNSIGNED_CODE
    try:
        array = np.from_dlpack(_Producer(capsule))
    except (BufferError, RuntimeError, ValueError) as error:
        raise TritonModelException(f"the DLPack tensor is not supported: {error}") from None
    datatype = disguised or datatype_of(array.dtype)
    if datatype is None:
        raise TritonModelException(f"the DLPack tensor is not supported: its type is {array.dtype}")
    return array.view(datatype.dtype), datatype


def _host_capsule(source: Any) -> object:
    if not hasattr(source, "__dlpack__"):
        if _header(source).device_type in _HOST_DEVICE_TYPES:
            return source
        source = _adopt(source)
    if source.__dlpack_device__()[0] in _HOST_DEVICE_TYPES:
        return source.__dlpack__()
    # PyTorch has `cpu`, CuPy has `get`, and newer libraries can be asked through the protocol itself.
    for method in ("cpu", "get"):
        if hasattr(source, method):
            return getattr(source, method)().__dlpack__()
    try:
        return source.__dlpack__(dl_device=CPU)
    except (TypeError, BufferError, NotImplementedError) as error:
        raise _stuck_on_device() from error


def _adopt(capsule: object) -> Any:
    """A capsule does not say who made it, so it goes to a GPU library that the model has imported."""
    for name in ("torch", "cupy"):
        if name in sys.modules:
            return sys.modules[name].from_dlpack(capsule)
    raise _stuck_on_device()


def _stuck_on_device() -> TritonModelException:
    return TritonModelException(
        "the DLPack tensor is on a GPU and its library offers no copy to the host: "
        "tensors leave a Python model in host memory, so copy it there first"
    )
