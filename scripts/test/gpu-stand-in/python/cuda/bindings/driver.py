"""As in NVIDIA's package, each function returns a tuple: a status, and then its results."""

from __future__ import annotations

import ctypes
from typing import Any, Callable

from gpu_driver import CudaError, call, get, library


class CUresult(int):
    CUDA_SUCCESS = 0


def returns(status: type[int]) -> Callable[[Callable[..., tuple[Any, ...]]], Callable[..., tuple[Any, ...]]]:
    def decorate(function: Callable[..., tuple[Any, ...]]) -> Callable[..., tuple[Any, ...]]:
        def wrapped(*args: Any) -> tuple[Any, ...]:
            try:
                return (status(0), *function(*args))
            except CudaError as error:
                return status(error.code), None

        return wrapped

    return decorate


@returns(CUresult)
def cuGetErrorString(code: int) -> tuple[bytes | None]:
    name = ctypes.c_char_p()
    library().cuGetErrorName(code, ctypes.byref(name))
    return (name.value,)


@returns(CUresult)
def cuDeviceGet(ordinal: int) -> tuple[int]:
    return (get("cuDeviceGet", ordinal),)


@returns(CUresult)
def cuDevicePrimaryCtxGetState(device: int) -> tuple[int, int]:
    flags, is_active = ctypes.c_uint(), ctypes.c_int()
    call("cuDevicePrimaryCtxGetState", device, ctypes.byref(flags), ctypes.byref(is_active))
    return flags.value, is_active.value
