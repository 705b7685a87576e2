from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np


class DataType(NamedTuple):
    name: str
    """As the protocols spell it."""
    number: int
    dtype: np.dtype[Any]

    @property
    def config_name(self) -> str:
        return "TYPE_STRING" if self is BYTES else f"TYPE_{self.name}"


BOOL = DataType("BOOL", 1, np.dtype(np.bool_))
BYTES = DataType("BYTES", 13, np.dtype(np.object_))
# NumPy has no such type, so the bits are kept as integers.
BF16 = DataType("BF16", 14, np.dtype(np.uint16))

_IN_NUMPY = (
    BOOL,
    DataType("UINT8", 2, np.dtype(np.uint8)),
    DataType("UINT16", 3, np.dtype(np.uint16)),
    DataType("UINT32", 4, np.dtype(np.uint32)),
    DataType("UINT64", 5, np.dtype(np.uint64)),
    DataType("INT8", 6, np.dtype(np.int8)),
    DataType("INT16", 7, np.dtype(np.int16)),
    DataType("INT32", 8, np.dtype(np.int32)),
    DataType("INT64", 9, np.dtype(np.int64)),
    DataType("FP16", 10, np.dtype(np.float16)),
    DataType("FP32", 11, np.dtype(np.float32)),
    DataType("FP64", 12, np.dtype(np.float64)),
    BYTES,
)

BY_NAME = {datatype.name: datatype for datatype in (*_IN_NUMPY, BF16)}
_BY_DTYPE = {datatype.dtype: datatype for datatype in _IN_NUMPY}
NUMERIC = {dtype: datatype for dtype, datatype in _BY_DTYPE.items() if datatype is not BYTES}

TRITON_STRING_TO_NUMPY: dict[str, type[Any]] = {
    datatype.config_name: bool if datatype is BOOL else datatype.dtype.type for datatype in _IN_NUMPY
}


def datatype_of(dtype: np.dtype[Any]) -> DataType | None:
    if datatype := _BY_DTYPE.get(dtype):
        return datatype
    if dtype.kind == "S":
        return BYTES
    return None if dtype.isnative else _BY_DTYPE.get(dtype.newbyteorder())


def triton_string_to_numpy(triton_type_string: str) -> type[Any]:
    """From a config's name for a type, such as TYPE_FP32."""
    return TRITON_STRING_TO_NUMPY[triton_type_string]


def triton_to_numpy_type(data_type: int) -> type[Any] | None:
    return next((datatype.dtype.type for datatype in _IN_NUMPY if datatype.number == data_type), None)


def numpy_to_triton_type(data_type: type[Any] | np.dtype[Any] | None) -> int | None:
    try:
        datatype = None if data_type is None else datatype_of(np.dtype(data_type))
    except TypeError:
        return None
    return datatype.number if datatype else None
