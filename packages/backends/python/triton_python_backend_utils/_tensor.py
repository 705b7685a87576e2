from __future__ import annotations

from typing import Any

import numpy as np
from numpy import ndarray
from numpy.typing import NDArray

from . import _dlpack
from ._datatypes import BF16, BYTES, NUMERIC, DataType, datatype_of
from ._errors import Text, TritonModelException, mistyped, text
from ._gpu_array import GpuArray
from ._strings import serialize


class Tensor:
    """A named array, in host memory or on a GPU. It shares a contiguous numeric array's memory, and copies any other's."""

    __slots__ = ("__weakref__", "_array", "_binary", "_datatype", "_name")

    _name: str
    _datatype: DataType
    # A NumPy array or a GpuArray.
    _array: Any
    # Contiguous, and as the protocols carry it. For numbers it is `_array` itself.
    _binary: Any

    def __init__(self, name: Text, numpy_array: NDArray[Any]) -> None:
        name = self._name = name if type(name) is str and name else _checked_name(name)
        if (
            type(numpy_array) is ndarray
            and (usual := NUMERIC.get(numpy_array.dtype))
            and numpy_array.flags.c_contiguous
        ):
            self._datatype = usual
            self._array = self._binary = numpy_array
            return
        if not isinstance(numpy_array, ndarray):
            raise mistyped(f"the data of tensor '{name}'", "a NumPy array", numpy_array)
        datatype = datatype_of(numpy_array.dtype)
        if datatype is None:
            advice = "; give text the dtype object" if numpy_array.dtype.kind in "UT" else ""
            raise TritonModelException(f"NumPy dtype is not supported: tensor '{name}' is {numpy_array.dtype}{advice}")
        self._datatype = datatype
        if datatype is BYTES:
            self._array = numpy_array
            self._binary = np.frombuffer(serialize(np.asarray(numpy_array)), np.uint8)
        else:
            self._array = self._binary = np.asarray(numpy_array, datatype.dtype, "C")

    @staticmethod
    def _of(name: str, datatype: DataType, array: object, binary: object) -> Tensor:
        """From parts that need no checking."""
        tensor = object.__new__(Tensor)
        tensor._name = name
        tensor._datatype = datatype
        tensor._array = array
        tensor._binary = binary
        return tensor

    @staticmethod
    def from_dlpack(name: Text, dlpack: Any) -> Tensor:
        """Takes a capsule, or an object with `__dlpack__`. A tensor on a CUDA device stays there."""
        if isinstance(dlpack, ndarray):
            return Tensor(name, dlpack)
        name = _checked_name(name)
        array, datatype = _dlpack.to_array(dlpack)
        if isinstance(array, ndarray):
            array = np.asarray(array, order="C")
        return Tensor._of(name, datatype, array, array)

    def name(self) -> str:
        return self._name

    def shape(self) -> list[int]:
        return list(self._array.shape)

    def triton_dtype(self) -> int:
        return self._datatype.number

    def is_cpu(self) -> bool:
        return type(self._array) is not GpuArray

    def as_numpy(self) -> NDArray[Any]:
        array: NDArray[Any] | GpuArray = self._array
        if type(array) is GpuArray:
            raise TritonModelException(
                "Tensor is stored in GPU and cannot be converted to NumPy. "
                f"Check is_cpu() on tensor '{self._name}', and give it to a GPU library with its from_dlpack"
            )
        if self._datatype is BF16:
            raise TritonModelException(f"tensor '{self._name}' is BF16, which NumPy cannot hold: use to_dlpack()")
        return array  # type: ignore[return-value]

    def to_dlpack(self) -> Any:
        """Gives a capsule."""
        return self.__dlpack__()

    def __dlpack__(self, stream: object = None, **options: Any) -> Any:
        """The stream is ignored, since the server leaves no work pending on a tensor."""
        export = _dlpack.to_capsule if self.is_cpu() else _dlpack.to_gpu_capsule
        return export(self._array, self._datatype, **options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _dlpack.CPU if self.is_cpu() else (_dlpack.CUDA, self._array.gpu.number)

    def __repr__(self) -> str:
        place = "" if self.is_cpu() else f" on GPU {self._array.gpu.number}"
        return f"<Tensor {self._name!r} {self._datatype.name} {self.shape()}{place}>"

    def _on_host(self) -> Tensor:
        if self.is_cpu():
            return self
        array = self._array.to_host(self._datatype.dtype)
        return Tensor._of(self._name, self._datatype, array, array)


def _checked_name(name: object) -> str:
    if checked := text("a tensor's name", name):
        return checked
    raise TritonModelException("a tensor's name must not be empty")


def find(tensors: list[Tensor], name: str) -> Tensor | None:
    for tensor in tensors:
        if tensor._name == name:
            return tensor
    return None
