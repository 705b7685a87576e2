import ctypes
import subprocess
import sys
import threading
import weakref
from pathlib import Path

import numpy as np
import pytest
import triton_python_backend_utils as pb
from fake_gpu import STREAM, Producer, install, on_gpu
from triton_python_backend_utils import _cuda, _dlpack, testing

HAS_VERSIONED_CAPSULES = np.lib.NumpyVersion(np.__version__) >= "2.1.0"
# Where a DLTensor has its byte_offset.
BYTE_OFFSET = 40


@pytest.fixture(autouse=True)
def gpu():
    yield install()
    _cuda.GPUS.clear()


@pytest.mark.parametrize(
    "code, dtype, number",
    [(0, "i1", 6), (0, "i8", 9), (1, "u4", 4), (2, "f2", 10), (2, "f8", 12), (4, "u2", 14), (6, "u1", 1)],
)
@pytest.mark.parametrize("shape", [(2, 3), ()])
def test_a_tensor_is_shared_with_its_type_and_device(code, dtype, number, shape):
    install(1)
    array = np.zeros(shape, dtype)
    capsule = Producer(array, 1).__dlpack__()
    _dlpack._header(capsule).code = code
    tensor = pb.Tensor.from_dlpack("X", pb.Tensor.from_dlpack("X", capsule))
    assert (tensor.is_cpu(), tensor.shape(), tensor.triton_dtype()) == (False, list(shape), number)
    assert tensor.__dlpack_device__() == (2, 1)
    exported = tensor.to_dlpack()
    header = _dlpack._header(exported)
    assert (header.data, header.device_type, header.device_id) == (array.ctypes.data, 2, 1)
    assert (header.rank, header.code, header.bits) == (len(shape), code, 8 * array.itemsize)


@pytest.mark.skipif(not HAS_VERSIONED_CAPSULES, reason="NumPy makes the capsules")
def test_a_versioned_capsule_is_given_on_request_and_taken():
    capsule = on_gpu("X", np.arange(3)).__dlpack__(stream=1, max_version=(1, 0), dl_device=(2, 0), copy=False)
    assert _dlpack._is_capsule(capsule, b"dltensor_versioned")
    assert pb.Tensor.from_dlpack("X", capsule)._on_host().as_numpy().tolist() == [0, 1, 2]


def test_an_object_is_waited_for_and_a_capsule_is_not(gpu):
    producer = Producer(np.zeros(2))
    pb.Tensor.from_dlpack("X", producer.__dlpack__())
    assert gpu.events == []
    pb.Tensor.from_dlpack("X", producer)
    assert (producer.streams, gpu.events) == ([None, STREAM], ["wait"])


def test_byte_offset_is_honoured():
    capsule = Producer(np.arange(4, dtype=np.int32)[:2]).__dlpack__()
    ctypes.c_uint64.from_address(ctypes.addressof(_dlpack._header(capsule)) + BYTE_OFFSET).value = 8
    assert pb.Tensor.from_dlpack("X", capsule)._on_host().as_numpy().tolist() == [2, 3]


def test_pinned_and_empty_tensors_are_on_the_host():
    pinned = np.arange(2).__dlpack__()
    _dlpack._header(pinned).device_type = 3
    assert pb.Tensor.from_dlpack("X", pinned).as_numpy().tolist() == [0, 1]
    assert on_gpu("X", np.zeros((0, 3))).as_numpy().shape == (0, 3)


@pytest.mark.parametrize(
    "attempt, kind, message",
    [
        (lambda: on_gpu("X", np.zeros(2)).as_numpy(), pb.TritonModelException, "stored in GPU.*from_dlpack"),
        (lambda: on_gpu("X", np.zeros((2, 3)).T), pb.TritonModelException, "not contiguous"),
        (lambda: on_gpu("X", np.zeros(4)[::2]), pb.TritonModelException, "not contiguous"),
        (lambda: on_gpu("X", np.array([1j])), pb.TritonModelException, "complex128"),
        (lambda: on_gpu("X", np.zeros(2)).__dlpack__(copy=True), BufferError, "not copied"),
        (lambda: on_gpu("X", np.zeros(2)).__dlpack__(dl_device=(1, 0)), BufferError, "not copied"),
    ],
)
def test_what_is_refused(attempt, kind, message):
    with pytest.raises(kind, match=message):
        attempt()


def test_the_memory_lives_until_the_last_capsule_dies_on_any_thread():
    array = np.zeros(2)
    alive, capsules = weakref.ref(array), [on_gpu("X", array).to_dlpack()]
    del array
    assert alive() is not None
    thread = threading.Thread(target=capsules.clear)
    thread.start()
    thread.join()
    assert alive() is None


def test_a_capsule_that_dies_under_an_exception_leaves_it_alone():
    array = np.zeros(2)
    alive, arrays = weakref.ref(array), [array]
    del array
    with pytest.raises(ZeroDivisionError):
        print(on_gpu("X", arrays.pop()).to_dlpack(), 1 / 0)
    assert alive() is None


def test_capsules_may_outlive_the_interpreter():
    script = "from fake_gpu import *; install(); np.kept = [on_gpu('X', np.zeros(2)).to_dlpack()]; np.kept += [np.kept]"
    folder = Path(__file__).parent
    paths = f"import sys; sys.path[:0] = {[str(folder), str(folder.parent)]}; "
    ended = subprocess.run([sys.executable, "-c", paths + script], capture_output=True, text=True, check=False)
    assert (ended.returncode, ended.stderr) == (0, "")


def test_a_model_under_test_takes_and_gives_gpu_tensors(tmp_path):
    path = tmp_path / "m/1/model.py"
    path.parent.mkdir(parents=True)
    path.write_text("""
import triton_python_backend_utils as pb
class TritonPythonModel:
    def execute(self, requests):
        assert not requests[0].inputs()[0].is_cpu()
        requests[0].get_response_sender().send(pb.InferenceResponse(requests[0].inputs()), 1)
""")
    inputs = {"X": Producer(np.arange(2))}
    assert testing.Model(path).infer(inputs)["X"].tolist() == [0, 1]
    decoupled = testing.Model(path, {"model_transaction_policy": {"decoupled": True}})
    assert [outputs["X"].tolist() for outputs in decoupled.stream(inputs)] == [[0, 1]]
