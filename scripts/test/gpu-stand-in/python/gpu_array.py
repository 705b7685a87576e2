"""A small array library in the place of PyTorch or CuPy. It uses only the driver's API.

    x = gpu_array.from_dlpack(tensor)      # The same memory, at x.address.
    y = gpu_array.from_numpy(x.numpy() + 1, gpu=x.gpu)
    x.write(y)                             # In place. y.copy() is out of place.

Each write is queued on the library's own non-blocking stream, and nothing waits for it but `numpy()`, `synchronize()`
and a consumer that follows DLPack's rules. It has no kernels, so `x + 1` and `x *= 2` go through the host.
"""

from __future__ import annotations

import ctypes
import math
import sys
from contextlib import suppress
from ctypes import POINTER, c_char_p, c_int32, c_int64, c_uint8, c_uint16, c_uint32, c_uint64, c_void_p, py_object
from functools import cache
from typing import Any, Callable

import numpy as np
from gpu_driver import LEGACY_STREAM, NON_BLOCKING, CudaError, call, get, library, on_gpu

DL_CUDA = 2
NO_SYNCHRONIZATION = -1
DISABLE_TIMING = 2
READ_ONLY = 1
TYPE_CODES = {"i": 0, "u": 1, "f": 2, "b": 6}

# The GIL stays held, since a producer's deleter may be written in Python or use its API.
Deleter = ctypes.PYFUNCTYPE(None, c_void_p)


class DLTensor(ctypes.Structure):
    _fields_ = [
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    ]


class Legacy(ctypes.Structure):
    NAME, USED_NAME = b"dltensor", b"used_dltensor"
    _fields_ = [("tensor", DLTensor), ("context", c_void_p), ("deleter", Deleter)]


class Versioned(ctypes.Structure):
    NAME, USED_NAME = b"dltensor_versioned", b"used_dltensor_versioned"
    _fields_ = [
        ("major", c_uint32),
        ("minor", c_uint32),
        ("context", c_void_p),
        ("deleter", Deleter),
        ("flags", c_uint64),
        ("tensor", DLTensor),
    ]


def _python_function(name: str, *types: Any) -> Any:
    """`ctypes.pythonapi.NAME` is one object for the process, whose types other modules set too."""
    return ctypes.PYFUNCTYPE(*types)((name, ctypes.pythonapi))


_new_capsule = _python_function("PyCapsule_New", py_object, c_void_p, c_char_p, Deleter)
_capsule_is = _python_function("PyCapsule_IsValid", ctypes.c_int, c_void_p, c_char_p)
_capsule_pointer = _python_function("PyCapsule_GetPointer", c_void_p, c_void_p, c_char_p)
_rename_capsule = _python_function("PyCapsule_SetName", ctypes.c_int, c_void_p, c_char_p)

# What each exported struct keeps alive, by its address.
_exports: dict[int, object] = {}


@Deleter
def _delete_export(address: int) -> None:
    del _exports[address]


@Deleter
def _destroy_capsule(capsule: int) -> None:
    for name in (Legacy.NAME, Versioned.NAME):
        if _capsule_is(capsule, name):
            del _exports[_capsule_pointer(capsule, name)]


# A capsule may outlive this module when Python exits, and must not call a callback that has been freed.
_python_function("Py_IncRef", None, py_object)((_delete_export, _destroy_capsule, Legacy, Versioned))


@cache
def stream_of(gpu: int) -> int:
    with on_gpu(gpu):
        return get("cuStreamCreate", NON_BLOCKING)


def synchronize(gpu: int = 0) -> None:
    with on_gpu(gpu):
        call("cuStreamSynchronize", stream_of(gpu))


def spoil_context() -> None:
    """Does what a kernel's illegal access does. Only the stand-in driver can."""
    library().standInSpoil()


def _row_major(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


class _Memory:
    """Calls `release` as soon as the last array over the memory is gone, whatever work is still queued."""

    def __init__(self, release: Callable[[], None]) -> None:
        self._release = release

    def __del__(self, is_exiting: Callable[[], bool] = sys.is_finalizing) -> None:
        if not is_exiting():
            self._release()


class Array:
    """`strides` are in elements, and differ from row-major only after `transpose` or `from_dlpack`."""

    def __init__(self, memory: _Memory, address: int, gpu: int, dtype: Any, shape: Any, strides: Any = None) -> None:
        self._memory = memory
        self.address = address
        self.gpu = gpu
        self.dtype = np.dtype(dtype)
        self.shape = tuple(shape)
        self.strides = tuple(strides or _row_major(self.shape))
        self.nbytes = math.prod(self.shape) * self.dtype.itemsize
        self.is_read_only = False

    def is_contiguous(self) -> bool:
        pairs = zip(self.shape, self.strides, _row_major(self.shape))
        return self.nbytes == 0 or all(size == 1 or stride == wanted for size, stride, wanted in pairs)

    def transpose(self) -> Array:
        return Array(self._memory, self.address, self.gpu, self.dtype, self.shape[::-1], self.strides[::-1])

    def __getitem__(self, rows: slice) -> Array:
        """A view of some rows."""
        chosen = range(self.shape[0])[rows]
        address = self.address + chosen.start * self.strides[0] * self.dtype.itemsize
        shape, strides = (len(chosen), *self.shape[1:]), (self.strides[0] * chosen.step, *self.strides[1:])
        return Array(self._memory, address, self.gpu, self.dtype, shape, strides)

    def numpy(self) -> Any:
        if self.nbytes == 0:
            return np.empty(self.shape, self.dtype)
        span = np.empty(1 + sum((size - 1) * stride for size, stride in zip(self.shape, self.strides)), self.dtype)
        with on_gpu(self.gpu):
            call("cuMemcpyDtoHAsync_v2", span.ctypes.data, self.address, span.nbytes, stream_of(self.gpu))
        synchronize(self.gpu)
        return np.ndarray(self.shape, self.dtype, span, strides=[s * span.itemsize for s in self.strides]).copy()

    def write(self, source: Any) -> Array:
        """Queues a copy into this array: of an Array like it, or of anything that NumPy can broadcast."""
        if self.is_read_only or not self.is_contiguous():
            raise ValueError("this array is read-only or not contiguous")
        if isinstance(source, Array) and (source.gpu != self.gpu or not source.is_contiguous()):
            source = source.numpy()
        if isinstance(source, Array):
            if (source.shape, source.dtype) != (self.shape, self.dtype):
                raise ValueError("the arrays differ in shape or type")
            function, address = "cuMemcpyDtoDAsync_v2", source.address
        else:
            source = np.ascontiguousarray(np.broadcast_to(source, self.shape), self.dtype)
            function, address = "cuMemcpyHtoDAsync_v2", source.ctypes.data
        if self.nbytes > 0:
            with on_gpu(self.gpu):
                call(function, self.address, address, self.nbytes, stream_of(self.gpu))
        return self

    def copy(self, gpu: int | None = None) -> Array:
        return empty(self.shape, self.dtype, self.gpu if gpu is None else gpu).write(self)

    def __add__(self, other: Any) -> Array:
        return from_numpy(self.numpy() + _on_host(other), self.gpu)

    def __mul__(self, other: Any) -> Array:
        return from_numpy(self.numpy() * _on_host(other), self.gpu)

    def __iadd__(self, other: Any) -> Array:  # noqa: PYI034
        return self.write(self.numpy() + _on_host(other))

    def __imul__(self, other: Any) -> Array:  # noqa: PYI034
        return self.write(self.numpy() * _on_host(other))

    def __dlpack_device__(self) -> tuple[int, int]:
        return DL_CUDA, self.gpu

    def __dlpack__(
        self, stream: int | None = None, *, max_version: Any = None, dl_device: Any = None, copy: Any = None
    ) -> Any:
        if stream == 0:
            raise ValueError("DLPack does not allow stream 0 for CUDA")
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("an array is exported only as it is")
        if stream not in (NO_SYNCHRONIZATION, stream_of(self.gpu)):
            with on_gpu(self.gpu):
                event = get("cuEventCreate", DISABLE_TIMING)
                call("cuEventRecord", event, stream_of(self.gpu))
                call("cuStreamWaitEvent", stream or LEGACY_STREAM, event, 0)
                call("cuEventDestroy_v2", event)
        rank = len(self.shape)
        sizes = (c_int64 * rank)(*self.shape), (c_int64 * rank)(*self.strides)
        element = TYPE_CODES[self.dtype.kind], 8 * self.dtype.itemsize, 1
        tensor = DLTensor(self.address, DL_CUDA, self.gpu, rank, *element, *sizes)
        managed: Legacy | Versioned = Legacy(tensor=tensor, deleter=_delete_export)
        if max_version and max_version[0] >= 1:
            managed = Versioned(major=1, flags=READ_ONLY * self.is_read_only, tensor=tensor, deleter=_delete_export)
        _exports[ctypes.addressof(managed)] = managed, sizes, self
        return _new_capsule(ctypes.addressof(managed), managed.NAME, _destroy_capsule)


def _on_host(value: Any) -> Any:
    return value.numpy() if isinstance(value, Array) else value


def empty(shape: Any, dtype: Any = np.float32, gpu: int = 0) -> Array:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    with on_gpu(gpu):
        address = get("cuMemAlloc_v2", size) if size > 0 else 0

    def release() -> None:
        # PyTorch reuses a block in the order of its own stream, and waits for no other. A spoiled context frees nothing.
        with suppress(CudaError), on_gpu(gpu):
            synchronize(gpu)
            call("cuMemFree_v2", address)

    return Array(_Memory(release), address, gpu, dtype, shape)


def from_numpy(array: Any, gpu: int = 0) -> Array:
    return empty(array.shape, array.dtype, gpu).write(array)


def to_dlpack(array: Array) -> Any:
    """A legacy capsule, with no stream made to wait for the array's queued work, as PyTorch's `to_dlpack` gives."""
    return array.__dlpack__(stream=NO_SYNCHRONIZATION)


def from_dlpack(source: Any, *, versioned: bool = True) -> Array:
    """`source` is a capsule, or has `__dlpack__`. Without `versioned`, this asks as a library before DLPack 1.0 does."""
    capsule = source
    if hasattr(source, "__dlpack__"):
        device_type, gpu = source.__dlpack_device__()
        if device_type != DL_CUDA:
            raise BufferError("the tensor is not on a GPU")
        try:
            capsule = source.__dlpack__(stream=stream_of(gpu), **({"max_version": (1, 0)} if versioned else {}))
        except TypeError:
            capsule = source.__dlpack__(stream=stream_of(gpu))
    layout = Versioned if _capsule_is(id(capsule), Versioned.NAME) else Legacy
    pointer = _capsule_pointer(id(capsule), layout.NAME)
    managed = layout.from_address(pointer)
    tensor = managed.tensor
    if tensor.device_type != DL_CUDA:
        raise BufferError("the tensor is not on a GPU")
    kind = {code: kind for kind, code in TYPE_CODES.items()}[tensor.code]
    _rename_capsule(id(capsule), layout.USED_NAME)
    memory = _Memory(lambda: managed.deleter(pointer) if managed.deleter else None)
    shape, strides = tensor.shape[: tensor.ndim], tensor.strides[: tensor.ndim] if tensor.strides else None
    address = (tensor.data or 0) + tensor.byte_offset
    array = Array(memory, address, tensor.device_id, f"{kind}{tensor.bits // 8}", shape, strides)
    array.is_read_only = layout is Versioned and bool(managed.flags & READ_ONLY)
    return array
