"""A GPU whose memory is the host's, for tests that need no driver. The runtime's tests use a stand-in for the driver."""

import ctypes
from contextlib import contextmanager

import numpy as np
import triton_python_backend_utils as pb
from triton_python_backend_utils import _cuda, _dlpack

STREAM = 77


class FakeGpu:
    def __init__(self, number):
        self.number = number
        self.arena = np.zeros(4096, np.uint8)
        self.events = []

    @contextmanager
    def stream(self):
        yield STREAM
        self.events.append("wait")

    def synchronize(self):
        self.events.append("synchronize")

    def open_memory(self, handle):
        return self.arena.ctypes.data

    def close_memory(self, address):
        pb.Logger.log_info("closed")

    def copy(self, copies):
        for copy in copies:
            ctypes.memmove(*copy)

    def download(self, target, source):
        ctypes.memmove(target.ctypes.data, source, target.nbytes)


class Producer:
    """A library's array on a GPU."""

    def __init__(self, array, number=0):
        self.array, self.number, self.streams = array, number, []

    def __dlpack_device__(self):
        return (2, self.number)

    def __dlpack__(self, stream=None, **options):
        self.streams.append(stream)
        capsule = self.array.__dlpack__(**options)
        header = _dlpack._header(capsule)
        header.device_type, header.device_id = self.__dlpack_device__()
        return capsule


def install(number=0):
    return _cuda.GPUS.setdefault(number, FakeGpu(number))


def on_gpu(name, array):
    return pb.Tensor.from_dlpack(name, Producer(array))
