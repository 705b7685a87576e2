"""
DLPack, by way of NumPy's own support for it. NumPy refuses BF16, and before 1.25 also BOOL, so those two pass through
it as unsigned integers of the same width, and the type code is rewritten in the capsule.

A tensor on a GPU passes through NumPy too, as an array that is never read, and its device is rewritten in the same way.
So the deleters are NumPy's, in C. Unlike a ctypes callback, they are safe with an exception pending and at exit.
"""

from __future__ import annotations

import ctypes
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._cuda import Gpu
from ._datatypes import BF16, BOOL, BYTES, DataType, datatype_of
from ._errors import TritonModelException
from ._gpu_array import GpuArray

CPU = (1, 0)
CUDA = 2
# Ordinary memory, and the pinned memory of CUDA and of ROCm.
_HOST_DEVICE_TYPES = (1, 3, 11)
# Device memory and managed memory.
_CUDA_DEVICE_TYPES = (CUDA, 13)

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
    given = type(capsule).__name__
    raise TritonModelException(f"a DLPack tensor must be a capsule or an object with __dlpack__, not {given}")


class _Producer:
    """NumPy takes only objects, not capsules."""

    def __init__(self, capsule: object) -> None:
        self._capsule = capsule

    def __dlpack__(self, **_options: object) -> Any:
        return self._capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return CPU


class _Writable:
    """NumPy makes a read-only array of a capsule that cannot say whether it is. Triton lets a model write to it."""

    def __init__(self, array: NDArray[Any]) -> None:
        self._array = array
        self.__array_interface__ = {**array.__array_interface__, "data": (array.ctypes.data, False)}


class _GpuInterface:
    """An array that NumPy makes of this keeps it, and so the GPU's memory, alive."""

    def __init__(self, array: GpuArray, datatype: DataType) -> None:
        self._array = array
        typestr = f"<u{datatype.dtype.itemsize}" if datatype in _CODES else datatype.dtype.str
        self.__array_interface__ = {
            "version": 3,
            "data": (array.address, False),
            "shape": array.shape,
            "typestr": typestr,
        }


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


def to_gpu_capsule(
    array: GpuArray, datatype: DataType, max_version: object = None, dl_device: Any = None, copy: object = None
) -> Any:
    if copy or (dl_device is not None and tuple(dl_device) != (CUDA, array.gpu.number)):
        raise BufferError(f"a tensor on GPU {array.gpu.number} can be shared there, but not copied")
    options = {} if max_version is None else {"max_version": max_version}
    capsule = np.asarray(_GpuInterface(array, datatype)).__dlpack__(**options)  # type: ignore[arg-type]
    header = _header(capsule)
    header.device_type, header.device_id = CUDA, array.gpu.number
    header.code = _CODES.get(datatype, header.code)
    return capsule


def to_array(source: Any) -> tuple[NDArray[Any] | GpuArray, DataType]:
    """The array shares the source's memory, if that is on the host or on a CUDA device."""
    capsule = _capsule_of(source)
    header = _header(capsule)
    device_type, number, code = header.device_type, header.device_id, header.code
    is_unversioned = _is_capsule(capsule, b"dltensor")
    gpu = Gpu.numbered(number) if device_type in _CUDA_DEVICE_TYPES else None
    disguised = _DISGUISED.get((code, header.bits))
    header.device_type = CPU[0] if gpu else device_type
    header.code = _UNSIGNED_CODE if disguised else code
    try:
        array = np.from_dlpack(_Producer(capsule))
    except (BufferError, RuntimeError, ValueError) as error:
        if _is_unused(capsule):
            header.device_type, header.code = device_type, code
        raise TritonModelException(f"the DLPack tensor is not supported: {error}") from None
    dtype, shape, is_contiguous = array.dtype, array.shape, array.flags.c_contiguous
    datatype = disguised or datatype_of(dtype)
    if gpu is None and datatype:
        if is_unversioned and array.size:
            array = np.asarray(_Writable(array))
        return array.view(datatype.dtype), datatype

    # The deleter may look at the device. The array must not outlive this call, since printing it would read the GPU.
    header.device_type = device_type
    address, nbytes, owner = array.ctypes.data, array.nbytes, array.base
    del array
    if gpu is None or datatype is None:
        raise TritonModelException(f"the DLPack tensor is not supported: its type is {dtype}")
    if not is_contiguous:
        raise TritonModelException("DLPack tensor is not contiguous. A tensor on a GPU must be contiguous, in C order")
    return GpuArray(gpu, address, shape, nbytes, owner) if nbytes else np.empty(shape, datatype.dtype), datatype


def _is_unused(capsule: object) -> bool:
    return any(_is_capsule(capsule, name) for name in _HEADER_OFFSETS)


def _capsule_of(source: Any) -> object:
    is_capsule = not hasattr(source, "__dlpack__")
    device_type, number = (_header(source).device_type, 0) if is_capsule else source.__dlpack_device__()
    if device_type not in _HOST_DEVICE_TYPES + _CUDA_DEVICE_TYPES:
        return _host_copy(source, device_type)
    if is_capsule:
        return source
    if device_type in _HOST_DEVICE_TYPES:
        return source.__dlpack__()
    if hasattr(source, "contiguous"):
        source = source.contiguous()
    # The producer has our stream wait for its own. PyTorch also wants the tensor's GPU to be the current one.
    with Gpu.numbered(number).stream() as stream:
        return source.__dlpack__(stream=stream)


def _host_copy(source: Any, device_type: int) -> object:
    """For other makers' devices. A capsule does not say who made it, so it goes to a library that is in use."""
    for library in ("torch", "cupy"):
        if library in sys.modules and not hasattr(source, "__dlpack__"):
            source = sys.modules[library].from_dlpack(source)
    for method in ("cpu", "get"):
        if hasattr(source, method):
            return getattr(source, method)().__dlpack__()
    try:
        return source.__dlpack__(dl_device=CPU)
    except (AttributeError, TypeError, BufferError, NotImplementedError) as error:
        advice = "its library offers no copy to the host, so copy it there first"
        raise TritonModelException(f"DLDevice type {int(device_type)} is not supported, and {advice}") from error
