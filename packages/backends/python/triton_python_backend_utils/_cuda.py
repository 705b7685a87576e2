"""Every call to the CUDA driver. Each runs in a GPU's primary context, and leaves the thread's own context as it was."""

from __future__ import annotations

import ctypes
import os
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint, c_uint64, c_void_p
from functools import cache
from typing import Any

from numpy.typing import NDArray

from ._errors import TritonModelException

_LIBRARY = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
OUT_OF_MEMORY = 2
# The driver refuses to synchronize while a thread captures a graph.
_CAPTURE_ERRORS = range(900, 909)
_NON_BLOCKING = _LAZY_PEER_ACCESS = 1
# A staging buffer has two halves of this size, so that the host works on one while the GPU works on the other.
_CHUNK_BYTES = 2 * 2**20

GPUS: dict[int, Gpu] = {}
"""Those that this package has used. While it is empty, no tensor is on a GPU."""


class CudaError(TritonModelException):
    def __init__(self, message: str, code: int = 0) -> None:
        super().__init__(message)
        self.code = code


class _IpcHandle(ctypes.Structure):
    _fields_ = (("reserved", ctypes.c_ubyte * 64),)


@cache
def _driver() -> ctypes.CDLL:
    try:
        return ctypes.CDLL(_LIBRARY)
    except OSError as error:
        raise CudaError(f"a tensor is on a GPU, but the CUDA driver cannot be loaded: {error}") from None


def _call(function: str, *args: object) -> None:
    """A plain int is passed as 32 bits, so addresses and sizes must be wrapped."""
    if code := getattr(_driver(), function)(*args):
        name = c_char_p()
        _driver().cuGetErrorName(code, byref(name))
        raise CudaError(f"{function} failed with {name.value.decode() if name.value else code}", code)


def _device(number: int) -> c_int:
    device = c_int()
    _call("cuDeviceGet", byref(device), number)
    return device


class Gpu:
    """Any thread may use it. No method leaves work pending."""

    def __init__(self, number: int) -> None:
        self.number = number
        self._context, self._stream, self._staging = c_void_p(), c_void_p(), c_void_p()
        self._staging_lock = threading.Lock()
        _call("cuInit", 0)
        _call("cuDevicePrimaryCtxRetain", byref(self._context), _device(number))
        with self._current():
            _call("cuStreamCreate", byref(self._stream), _NON_BLOCKING)

    @staticmethod
    def numbered(number: int) -> Gpu:
        return GPUS.get(number) or GPUS.setdefault(number, Gpu(number))

    @contextmanager
    def stream(self) -> Iterator[int]:
        """Gives the handle of our stream, and at the end waits for what has been queued on it."""
        with self._current():
            try:
                yield self._stream.value or 0
            finally:
                self._wait()

    def synchronize(self) -> None:
        """Waits for all of this process's work on the GPU, on whichever stream."""
        with self._current():
            _call("cuCtxSynchronize")

    def open_memory(self, handle: bytes) -> int:
        address = c_uint64()
        with self._current():
            _call("cuIpcOpenMemHandle_v2", byref(address), _IpcHandle.from_buffer_copy(handle), _LAZY_PEER_ACCESS)
        return address.value

    def close_memory(self, address: int) -> None:
        with self._current():
            _call("cuIpcCloseMemHandle", c_uint64(address))

    def copy(self, copies: Iterable[tuple[int, int, int]]) -> None:
        """Each is a target, a source and a byte length, all on this GPU."""
        with self.stream():
            for target, source, size in copies:
                _call("cuMemcpyDtoDAsync_v2", c_uint64(target), c_uint64(source), c_size_t(size), self._stream)

    def upload(self, target: int, source: NDArray[Any]) -> None:
        with self._staging_lock, self.stream():
            for start, staged, size in self._chunks(source.nbytes):
                ctypes.memmove(staged, source.ctypes.data + start, size)
                self._wait()
                _call("cuMemcpyHtoDAsync_v2", c_uint64(target + start), c_void_p(staged), c_size_t(size), self._stream)

    def download(self, target: NDArray[Any], source: int) -> None:
        with self._staging_lock, self._current():
            arrived = None
            for start, staged, size in self._chunks(target.nbytes):
                _call("cuMemcpyDtoHAsync_v2", c_void_p(staged), c_uint64(source + start), c_size_t(size), self._stream)
                if arrived:
                    ctypes.memmove(*arrived)
                self._wait()
                arrived = (target.ctypes.data + start, staged, size)
            if arrived:
                ctypes.memmove(*arrived)

    def _chunks(self, byte_length: int) -> Iterator[tuple[int, int, int]]:
        """Gives the start of each in the tensor, its address in the staging buffer, and its byte length."""
        if not self._staging:
            _call("cuMemHostAlloc", byref(self._staging), c_size_t(2 * _CHUNK_BYTES), 0)
        for start in range(0, byte_length, _CHUNK_BYTES):
            yield start, (self._staging.value or 0) + start % (2 * _CHUNK_BYTES), min(_CHUNK_BYTES, byte_length - start)

    def _wait(self) -> None:
        _call("cuStreamSynchronize", self._stream)

    @contextmanager
    def _current(self) -> Iterator[None]:
        _call("cuCtxPushCurrent_v2", self._context)
        try:
            yield
        finally:
            _driver().cuCtxPopCurrent_v2(byref(c_void_p()))


def is_loaded() -> bool:
    """Whether anything in this process has loaded the driver. It does not load it."""
    try:
        ctypes.CDLL(_LIBRARY, os.RTLD_NOLOAD)
    except OSError:
        return False
    return True


def find_spoiled_context() -> str | None:
    """Describes an error that will fail all later work on some GPU. It makes no context, and needs `is_loaded`."""
    count, flags, is_active = c_int(), c_uint(), c_int()
    if _driver().cuDeviceGetCount(byref(count)):
        # Nothing has initialized the driver.
        return None
    for number in range(count.value):
        try:
            _call("cuDevicePrimaryCtxGetState", _device(number), byref(flags), byref(is_active))
            if is_active:
                Gpu.numbered(number).synchronize()
        except CudaError as error:
            if error.code != OUT_OF_MEMORY and error.code not in _CAPTURE_ERRORS:
                return f"its CUDA context on GPU {number} is spoiled: {error}"
    return None
