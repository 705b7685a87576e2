import gc
import sys
import types

import numpy as np
import pytest
import triton_python_backend_utils as pb
from triton_python_backend_utils import _dlpack

NUMBERS = dict(
    enumerate(
        ["bool", "uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64", "f2", "f4", "f8"], start=1
    )
)


@pytest.mark.parametrize("number, dtype", NUMBERS.items())
@pytest.mark.parametrize("shape", [(2, 3), (), (0, 3)])
def test_every_numeric_type_and_shape_survives_dlpack(number, dtype, shape):
    array = np.arange(np.prod(shape, dtype=int)).astype(dtype).reshape(shape)
    tensor = pb.Tensor("X", array)
    for each in (tensor, pb.Tensor.from_dlpack("X", tensor), pb.Tensor.from_dlpack("X", tensor.to_dlpack())):
        assert (each.name(), each.shape(), each.triton_dtype(), each.is_cpu()) == ("X", list(shape), number, True)
        assert (each.as_numpy().dtype, each.as_numpy().tolist()) == (array.dtype, array.tolist())
    assert pb.numpy_to_triton_type(array.dtype) == pb.numpy_to_triton_type(array.dtype.type) == number
    assert np.dtype(pb.triton_to_numpy_type(number)) == array.dtype


def test_type_names():
    assert pb.triton_string_to_numpy("TYPE_FP16") is np.float16
    assert pb.TRITON_STRING_TO_NUMPY["TYPE_STRING"] is pb.triton_to_numpy_type(13) is np.object_
    assert pb.numpy_to_triton_type(np.bytes_) == 13
    assert pb.numpy_to_triton_type(np.complex64) is pb.triton_to_numpy_type(14) is None


def test_only_a_contiguous_array_is_shared():
    array = np.arange(6, dtype=np.int32).reshape(2, 3)
    assert pb.Tensor("X", array).as_numpy() is array
    assert np.shares_memory(np.from_dlpack(pb.Tensor("X", array)), array)
    for other in (array.T, array[:, ::2], array.astype(">i4"), np.broadcast_to(array, (2, 2, 3))):
        held = pb.Tensor("X", other).as_numpy()
        assert held.tobytes("A") == np.array(other.tolist(), "<i4").tobytes()


@pytest.mark.parametrize(
    "array, elements",
    [
        (np.array([[b"a\0", "é"], [7, b""]], object), [b"a\0", "é".encode(), b"7", b""]),
        (np.array([[b"a", b"b"], [b"c", b"de"]]).T, [b"a", b"c", b"b", b"de"]),
        (np.array("one", object), [b"one"]),
        (np.array([], object), []),
    ],
)
def test_bytes(array, elements):
    binary = pb.serialize_byte_tensor(array)
    assert binary == b"".join(len(element).to_bytes(4, "little") + element for element in elements)
    assert pb.deserialize_bytes_tensor(binary).tolist() == elements
    assert (pb.Tensor("X", array).triton_dtype(), pb.Tensor("X", array).shape()) == (13, list(array.shape))


@pytest.mark.parametrize(
    "attempt, message",
    [
        (lambda: pb.Tensor("X", np.array(["text"])), "NumPy dtype is not supported"),
        (lambda: pb.Tensor("X", np.array([1j])), "NumPy dtype is not supported"),
        (lambda: pb.Tensor("", np.zeros(1)), "must not be empty"),
        (lambda: pb.Tensor("X", np.array([b"a"])).to_dlpack(), "does not support BYTES"),
        (lambda: pb.Tensor.from_dlpack("X", np.array([1j]).__dlpack__()), "complex128"),
        (lambda: pb.deserialize_bytes_tensor(b"\5\0\0\0abc"), "middle of an element"),
        (lambda: pb.deserialize_bytes_tensor(b"\0\0"), "middle of an element"),
    ],
)
def test_what_a_tensor_cannot_be(attempt, message):
    with pytest.raises(pb.TritonModelException, match=message):
        attempt()


def test_a_capsule_keeps_its_memory_and_is_used_once():
    capsule = np.arange(6.0).reshape(2, 3).T.__dlpack__()
    gc.collect()
    tensor = pb.Tensor.from_dlpack("X", capsule)
    assert tensor.as_numpy().tobytes("A") == np.array([0.0, 3, 1, 4, 2, 5]).tobytes()
    with pytest.raises(pb.TritonModelException, match="used already"):
        pb.Tensor.from_dlpack("X", capsule)


def test_a_read_only_array_can_be_exported():
    tensor = pb.Tensor("X", np.frombuffer(b"\1\2", np.uint8))
    assert pb.Tensor.from_dlpack("X", tensor.to_dlpack()).as_numpy().tolist() == [1, 2]


def test_bf16_goes_only_through_dlpack():
    capsule = np.array([0x3F80, 0xC000], np.uint16).__dlpack__()
    _dlpack._header(capsule).code = 4
    tensor = pb.Tensor.from_dlpack("X", capsule)
    assert tensor.triton_dtype() == 14
    with pytest.raises(pb.TritonModelException, match="BF16"):
        tensor.as_numpy()
    exported = tensor.to_dlpack()
    header = _dlpack._header(exported)
    assert (header.code, header.bits) == (4, 16)
    header.code = 1
    assert pb.Tensor.from_dlpack("X", exported).as_numpy().tolist() == [0x3F80, 0xC000]


class OnGpu:
    """Stands in for a library's tensor on a ROCm GPU."""

    def __dlpack_device__(self):
        return (10, 0)

    def __dlpack__(self, stream=None):
        capsule = np.zeros(1).__dlpack__()
        _dlpack._header(capsule).device_type = 10
        return capsule


class LikeTorch(OnGpu):
    def cpu(self):
        return np.array([5])


class LikeCupy(OnGpu):
    def get(self):
        return np.array([5])


class ByTheStandard(OnGpu):
    def __dlpack__(self, stream=None, dl_device=None):
        return np.array([5]).__dlpack__() if dl_device == (1, 0) else super().__dlpack__()


@pytest.mark.parametrize("kind", [LikeTorch, LikeCupy, ByTheStandard])
def test_a_rocm_tensor_is_copied_by_its_library(kind):
    assert pb.Tensor.from_dlpack("X", kind()).as_numpy().tolist() == [5]


def test_a_rocm_capsule_is_copied_by_a_library_that_the_model_imported(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", types.SimpleNamespace(from_dlpack=lambda capsule: LikeTorch()))
    assert pb.Tensor.from_dlpack("X", OnGpu().__dlpack__()).as_numpy().tolist() == [5]


@pytest.mark.parametrize("source", [OnGpu(), OnGpu().__dlpack__()])
def test_a_rocm_tensor_that_cannot_be_copied_is_refused(source):
    with pytest.raises(pb.TritonModelException, match="DLDevice type 10 is not supported"):
        pb.Tensor.from_dlpack("X", source)
