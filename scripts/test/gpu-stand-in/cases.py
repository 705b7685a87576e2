"""The cases of gpu-stand-in.test.ts. It runs each by name, and checks the violations and counters that it leaves."""

import ctypes
import faulthandler
import os
import resource
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from ctypes import byref, c_char_p, c_int64, c_uint64, c_void_p

import gpu_array
import numpy as np
from gpu_driver import LEGACY_STREAM, NON_BLOCKING, PER_THREAD_STREAM, IpcHandle, call, get, on_gpu, primary_context

ONES = np.ones(4, np.float32)
GARBAGE = np.frombuffer(b"\xcd" * 16, np.float32)


@contextmanager
def fails(text):
    try:
        yield
    except RuntimeError as error:
        assert text in str(error), error
    else:
        raise AssertionError(f"nothing failed with {text}")


def use(gpu=0):
    call("cuCtxSetCurrent", primary_context(gpu))


def allocate(size=1024):
    return get("cuMemAlloc_v2", size)


def upload(address, values=ONES):
    call("cuMemcpyHtoD_v2", address, values.ctypes.data, values.nbytes)
    call("cuStreamSynchronize", 0)
    return address


def holds(address, expected):
    values = np.empty_like(expected)
    call("cuMemcpyDtoH_v2", values.ctypes.data, address, values.nbytes)
    return (values == expected).all()


def queue_ones(address, stream=None):
    stream = stream or get("cuStreamCreate", NON_BLOCKING)
    call("cuMemcpyHtoDAsync_v2", address, ONES.ctypes.data, 16, stream)
    return stream


def in_thread(work):
    errors = []
    threading.excepthook = lambda failure: errors.append(failure.exc_value)
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
    if errors:
        raise errors[0]


def contexts():
    with fails("NOT_INITIALIZED"):
        get("cuDeviceGetCount")
    use()
    with fails("INVALID_CONTEXT"):
        in_thread(allocate)
    stream = get("cuStreamCreate", 0)
    with on_gpu(1), fails("INVALID_HANDLE"):
        call("cuStreamSynchronize", stream)
    call("cuStreamDestroy_v2", stream)
    with fails("INVALID_HANDLE"):
        call("cuStreamSynchronize", stream)


def memory():
    use()
    address = allocate(100)
    assert address % 256 == 0 and allocate(1) % 256 == 0 and holds(address, GARBAGE)
    if os.fork() == 0:
        faulthandler.disable()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        os._exit(ctypes.string_at(address, 1)[0])
    assert os.WTERMSIG(os.wait()[1]) == signal.SIGSEGV
    with fails("OUT_OF_MEMORY"):
        allocate(2**20)
    with fails("INVALID_VALUE"):
        upload(address + 90)
    with fails("INVALID_VALUE"):
        upload(GARBAGE.ctypes.data)
    with fails("INVALID_VALUE"):
        call("cuMemcpyDtoDAsync_v2", address, address + 8, 16, 0)
    queue_ones(address)
    call("cuMemFree_v2", address)
    with fails("INVALID_VALUE"):
        upload(address)
    with fails("INVALID_VALUE"):
        call("cuMemFree_v2", address)


def streams():
    use()
    address = allocate()
    stream = queue_ones(address)
    assert holds(address, GARBAGE), "the legacy stream does not wait for a non-blocking one"
    event = get("cuEventCreate", 0)
    call("cuEventRecord", event, stream)
    call("cuMemcpyDtoDAsync_v2", address + 256, address, 16, stream)
    call("cuStreamWaitEvent", LEGACY_STREAM, event, 0)
    assert holds(address, ONES) and holds(address + 256, GARBAGE), "an event covers only the work before it"
    with fails("NOT_READY"):
        call("cuStreamQuery", stream)
    call("cuCtxSynchronize")
    assert holds(address + 256, ONES)
    queue_ones(address + 512, PER_THREAD_STREAM)
    assert holds(address + 512, ONES), "the legacy stream waits for a blocking one"

    pinned = get("cuMemHostAlloc", 16, 0)
    ctypes.memmove(pinned, ONES.ctypes.data, 16)
    call("cuMemcpyHtoDAsync_v2", address, pinned, 16, stream)
    ctypes.memset(pinned, 0, 16)
    call("cuStreamSynchronize", stream)
    assert holds(address, 0 * ONES), "staging that is reused too early gives the later bytes"


def exporter():
    """Gives the handle of an allocation of ones, and frees it when told."""
    use()
    address, handle = upload(allocate(2**19)), IpcHandle()
    call("cuIpcGetMemHandle", byref(handle), address)
    print(address, bytes(handle).hex(), flush=True)
    for _ in sys.stdin:
        call("cuMemFree_v2", address)
        print(flush=True)


def start_exporter():
    child = subprocess.Popen([sys.executable, __file__, "exporter"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    address, handle = child.stdout.readline().split()
    return child, int(address), IpcHandle.from_buffer_copy(bytes.fromhex(handle.decode()))


def open_handle(handle):
    return get("cuIpcOpenMemHandle_v2", handle, 1)


def sharing():
    use()
    own, handle = allocate(), IpcHandle()
    with fails("INVALID_VALUE"):
        open_handle(handle)
    with fails("INVALID_VALUE"):
        call("cuIpcGetMemHandle", byref(handle), own + 256)
    call("cuIpcGetMemHandle", byref(handle), own)
    with fails("INVALID_CONTEXT"):
        open_handle(handle)
    _, theirs, handle = start_exporter()
    with fails("OUT_OF_MEMORY"):
        allocate(2**19)
    with on_gpu(1), fails("PEER_ACCESS_UNSUPPORTED"):
        open_handle(handle)
    address, size = open_handle(handle), c_uint64()
    assert address != theirs and open_handle(handle) == address
    assert get("cuMemGetAddressRange_v2", byref(size), address + 8) == address and size.value == 2**19
    call("cuIpcCloseMemHandle", address)
    assert holds(address, ONES)
    call("cuIpcCloseMemHandle", address)
    with fails("INVALID_VALUE"):
        holds(address, ONES)


def lose_exporter(end):
    use()
    child, _, handle = start_exporter()
    address = open_handle(handle)
    end(child)
    with fails("INVALID_HANDLE"):
        open_handle(handle)
    allocate(2**20)
    with fails("ILLEGAL_ADDRESS"):
        holds(address, ONES)
    with fails("ILLEGAL_ADDRESS"):
        call("cuStreamSynchronize", 0)


def exporter_dies():
    lose_exporter(lambda child: (child.kill(), child.wait()))


def exporter_frees():
    lose_exporter(lambda child: (child.stdin.write(b"\n"), child.stdin.flush(), child.stdout.readline()))


def faults():
    use(1)
    allocate(1000)
    for expected in ("OUT_OF_MEMORY", "ILLEGAL_ADDRESS"):
        print(flush=True)
        sys.stdin.readline()
        with fails(expected):
            allocate()


def arrays():
    use()
    array = gpu_array.from_numpy(ONES)
    assert holds(gpu_array.from_dlpack(gpu_array.to_dlpack(array)).address, GARBAGE), "the upload is only queued"
    array.__dlpack__()
    assert holds(array.address, ONES), "a consumer that names no stream may use the legacy one"
    for versioned in (True, False):
        view = gpu_array.from_dlpack(array, versioned=versioned)
        view *= 2
        assert view.address == array.address
    assert ((array.copy(gpu=1) + 1).numpy() == 5).all()
    grid = np.arange(6).reshape(3, 2)
    assert (gpu_array.from_dlpack(gpu_array.from_numpy(grid)[1:].transpose()).numpy() == grid[1:].T).all()
    address = array.address
    del array
    assert holds(address, 4 * ONES)
    del view
    with fails("NOT_FOUND"):
        get("cuMemGetAddressRange_v2", 0, address)
    gpu_array.spoil_context()
    with fails("ILLEGAL_ADDRESS"):
        gpu_array.from_numpy(ONES)


def triton_client():
    from tritonclient.utils import cuda_shared_memory as shared

    region = shared.create_shared_memory_region("region", 32, 1)
    assert len(shared.get_raw_handle(region)) == 88
    shared.set_shared_memory_region(region, [ONES, 2 * ONES])
    shared.set_shared_memory_region_from_dlpack(region, [gpu_array.from_numpy(3 * ONES, 1)])
    assert shared.get_contents_as_numpy(region, np.float32, [2, 4]).tolist() == [[3] * 4, [2] * 4]
    assert (gpu_array.from_dlpack(shared.as_shared_memory_tensor(region, "FP32", [4])).numpy() == 3).all()
    shared.destroy_shared_memory_region(region)


class Session:
    """A session on GPU 1, of a model with X and Y of FP32 [-1, 1]. Functions are named by their place in OrtApi."""

    def __init__(self, model="add", **options):
        use(1)
        library = ctypes.CDLL(os.environ["CORE_LIBRARY"])
        library.OrtGetApiBase.restype = ctypes.POINTER(ctypes.CFUNCTYPE(ctypes.POINTER(c_void_p), ctypes.c_int))
        self.table = library.OrtGetApiBase()[0](24)
        options["device_id"] = 1
        keys, values = ((c_char_p * len(options))(*(str(x).encode() for x in xs)) for xs in zip(*options.items()))
        environment, settings, provider = self.get(3, 4, b"test"), self.get(10), self.get(205)
        self.call(206, provider, keys, values, len(options))
        self.call(204, settings, provider)
        self.handle = self.get(7, environment, f"{os.environ['MODELS']}/{model}.onnx".encode(), settings)
        self.on_gpu, self.on_host = self.get(68, b"Cuda", 1, 1, 0), self.get(69, 0, 0)
        self.allocator = self.get(131, self.handle, self.on_gpu)
        self.binding, self.options = self.get(134, self.handle), self.get(39)

    def raw(self, index, *args):
        return ctypes.CFUNCTYPE(c_void_p, *[c_void_p] * len(args))(self.table[index])(*args)

    def call(self, index, *args):
        if status := self.raw(index, *args):
            raise RuntimeError(ctypes.string_at(self.raw(2, status)).decode())

    def get(self, index, *args):
        result = c_uint64()
        self.call(index, *args, byref(result))
        return result.value

    def bind(self, index, name, address, rows=4, memory=None):
        value = self.get(49, memory or self.on_gpu, address, 4 * rows, (c_int64 * 2)(rows, 1), 2, 1)
        self.call(index, self.binding, name, value)
        self.raw(96, value)

    def run(self, x, y=None, *, rows=4, graph=-1, memory=None):
        """Gives the address of Y, which lasts until the next run."""
        self.bind(136, b"X", x, rows, memory)
        if y:
            self.bind(137, b"Y", y, rows)
        else:
            self.call(138, self.binding, b"Y", self.on_gpu)
        self.call(165, self.options, b"gpu_graph_id", str(graph).encode())
        self.call(133, self.handle, self.options, self.binding)
        values = ctypes.POINTER(c_void_p)()
        self.get(140, self.binding, self.get(78), byref(values))
        address = self.get(51, values[0])
        self.raw(96, values[0])
        return address


def runs():
    session = Session(gpu_mem_limit=1000)
    x = upload(session.get(75, session.allocator, 512))
    assert holds(session.run(x), 2 * ONES) and holds(session.run(x, x + 256), 2 * ONES)
    assert holds(session.run(ONES.ctypes.data, rows=2, memory=session.on_host), 2 * ONES[:2])
    with fails("Available memory of 472 is smaller than requested bytes of 512"):
        session.get(75, session.allocator, 512)
    with fails("No requested allocator available"):
        session.get(131, session.handle, session.get(68, b"Cuda", 1, 0, 0))
    with fails("libnvinfer"):
        session.call(172, session.get(171), None, None, 0)
    session.raw(135, session.binding)
    session.raw(132, session.allocator)
    session.raw(95, session.handle)
    call("cuMemFree_v2", allocate(2**20))

    session = Session()
    x = upload(allocate(), np.float32([0, 0, os.environ["SPOILING_VALUE"], 0]))
    with fails("CUDA failure 700"):
        session.run(x)
    with fails("ILLEGAL_ADDRESS"):
        call("cuStreamSynchronize", 0)


def bad_runs():
    session = Session()
    x, freed = allocate(), allocate()
    call("cuMemFree_v2", freed)
    with on_gpu(0):
        elsewhere = allocate()
    for address in (elsewhere, x + 4, freed, allocate(8), ONES.ctypes.data):
        with fails("CUDA failure"):
            session.run(address)
    with fails("CUDA failure"):
        session.run(x, x)
    queue_ones(x)
    assert holds(session.run(x), GARBAGE + 1)


def graphs():
    with fails("the model has control flow nodes"):
        Session("loop", enable_cuda_graph=1)
    session = Session(enable_cuda_graph=1)
    x, y, other_x, other_y = (allocate() for _ in range(4))
    assert holds(session.run(upload(x), y, graph=1), 2 * ONES)
    later = upload(session.get(75, session.allocator, 16))
    upload(x, 5 * ONES)
    session.run(upload(other_x), other_y, rows=2, graph=1)
    assert holds(y, 6 * ONES) and holds(other_y, GARBAGE) and holds(later, GARBAGE)
    assert holds(session.run(other_x, other_y, rows=2), 2 * ONES[:2])
    in_thread(lambda: session.run(other_x, other_y, graph=1))
    assert holds(other_y, 2 * ONES), "another thread captures its own graph"


def race(first, second):
    """Repeats both at once, each on a thread, until one of them fails."""
    errors = []

    def repeat(work):
        try:
            use(1)
            for turn in range(100_000):
                if not errors:
                    work(turn)
        except RuntimeError as error:
            errors.append(error)

    thread = threading.Thread(target=repeat, args=[second])
    thread.start()
    repeat(first)
    thread.join()
    assert errors


def call_during_capture():
    session = Session(enable_cuda_graph=1)
    x, y = allocate(), allocate()
    race(lambda turn: session.run(x, y, graph=turn), lambda _: call("cuStreamSynchronize", 0))


def two_callers():
    session = Session(enable_cuda_graph=1)
    session.run(allocate(2**18), allocate(2**18), rows=2**16)

    def run(_):
        session.call(133, session.handle, session.options, session.binding)

    race(run, run)


globals()[sys.argv[1]]()
