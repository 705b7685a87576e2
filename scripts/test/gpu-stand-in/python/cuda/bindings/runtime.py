"""The runtime's API. Its errors have the driver's numbers and names."""

from __future__ import annotations

import ctypes
import threading
from typing import Any

from gpu_driver import CudaError, IpcHandle, call, get, on_gpu, primary_context

from .driver import cuGetErrorString, returns

CUDA_IPC_HANDLE_SIZE = 64
MEMORY_TYPE, DEVICE_MEMORY = 2, 2

_thread = threading.local()
cudaGetErrorString = cuGetErrorString


class cudaError_t(int):
    cudaSuccess = 0


class cudaDeviceAttr:
    cudaDevAttrUnifiedAddressing = 41


class cudaMemcpyKind:
    cudaMemcpyDefault = 4


class cudaIpcMemHandle_t(IpcHandle):
    def getPtr(self) -> int:
        return ctypes.addressof(self)


class cudaStream_t:
    def __init__(self, gpu: int, handle: int) -> None:
        self.gpu = gpu
        self.handle = handle

    def getPtr(self) -> int:
        """tritonclient passes this to `__dlpack__` as the stream, so it is the handle. NVIDIA's gives an address."""
        return self.handle


def _device() -> int:
    return getattr(_thread, "gpu", 0)


@returns(cudaError_t)
def cudaGetDevice() -> tuple[int]:
    call("cuInit", 0)
    return (_device(),)


@returns(cudaError_t)
def cudaSetDevice(gpu: int) -> tuple[()]:
    call("cuCtxSetCurrent", primary_context(gpu))
    _thread.gpu = gpu
    return ()


@returns(cudaError_t)
def cudaDeviceGetAttribute(attribute: int, gpu: int) -> tuple[int]:
    return ({cudaDeviceAttr.cudaDevAttrUnifiedAddressing: 1}[attribute],)


@returns(cudaError_t)
def cudaMalloc(size: int) -> tuple[int]:
    with on_gpu(_device()):
        return (get("cuMemAlloc_v2", int(size)) if size > 0 else 0,)


@returns(cudaError_t)
def cudaFree(address: int) -> tuple[()]:
    with on_gpu(_device()):
        call("cuCtxSynchronize")
        call("cuMemFree_v2", address)
    return ()


@returns(cudaError_t)
def cudaIpcGetMemHandle(address: int) -> tuple[cudaIpcMemHandle_t]:
    handle = cudaIpcMemHandle_t()
    with on_gpu(_device()):
        call("cuIpcGetMemHandle", ctypes.byref(handle), address)
    return (handle,)


@returns(cudaError_t)
def cudaStreamCreate() -> tuple[cudaStream_t]:
    with on_gpu(_device()):
        return (cudaStream_t(_device(), get("cuStreamCreate", 0)),)


@returns(cudaError_t)
def cudaStreamSynchronize(stream: cudaStream_t) -> tuple[()]:
    with on_gpu(stream.gpu):
        call("cuStreamSynchronize", stream.handle)
    return ()


@returns(cudaError_t)
def cudaStreamDestroy(stream: cudaStream_t) -> tuple[()]:
    with on_gpu(stream.gpu):
        call("cuStreamDestroy_v2", stream.handle)
    return ()


def _side(pointer: Any) -> str:
    try:
        is_device = isinstance(pointer, int) and get("cuPointerGetAttribute", MEMORY_TYPE, pointer) == DEVICE_MEMORY
    except CudaError:
        is_device = False
    return "D" if is_device else "H"


@returns(cudaError_t)
def cudaMemcpyAsync(target: Any, source: Any, size: int, kind: int, stream: cudaStream_t) -> tuple[()]:
    """Each end is an address, or an object with bytes of its own."""
    with on_gpu(stream.gpu):
        call(f"cuMemcpy{_side(source)}to{_side(target)}Async_v2", target, source, int(size), stream.handle)
    return ()
