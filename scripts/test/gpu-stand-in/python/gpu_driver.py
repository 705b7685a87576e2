"""NVIDIA's driver library, or its stand-in, through ctypes."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

LEGACY_STREAM, PER_THREAD_STREAM = 1, 2
NON_BLOCKING = 1


class IpcHandle(ctypes.Structure):
    _fields_ = [("bytes", ctypes.c_ubyte * 64)]


class CudaError(RuntimeError):
    def __init__(self, function: str, code: int) -> None:
        name = ctypes.c_char_p()
        library().cuGetErrorName(code, ctypes.byref(name))
        super().__init__(f"{function}: {(name.value or b'unknown error').decode()}")
        self.code = code


@cache
def library() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def call(function: str, *args: Any) -> None:
    """Integers are passed as 64 bits, which also suits a narrower parameter."""
    code = getattr(library(), function)(*(ctypes.c_uint64(arg) if isinstance(arg, int) else arg for arg in args))
    if code:
        raise CudaError(function, code)


def get(function: str, *args: Any) -> int:
    """Calls a function whose first parameter receives its result."""
    result = ctypes.c_uint64()
    call(function, ctypes.byref(result), *args)
    return result.value


@cache
def primary_context(gpu: int) -> int:
    call("cuInit", 0)
    return get("cuDevicePrimaryCtxRetain", get("cuDeviceGet", gpu))


@contextmanager
def on_gpu(gpu: int) -> Iterator[None]:
    """Leaves the thread's context as it was, so that other code cannot come to depend on this one's."""
    call("cuCtxPushCurrent_v2", primary_context(gpu))
    try:
        yield
    finally:
        get("cuCtxPopCurrent_v2")
