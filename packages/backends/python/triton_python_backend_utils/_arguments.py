"""Checks of constructors' arguments. What passes them can always be sent to the server."""

from __future__ import annotations

import json
import operator
from collections.abc import Collection, Mapping
from typing import Any, TypeVar, Union

import numpy as np

from ._errors import TritonModelException, mistyped, text

T = TypeVar("T")
Parameters = Mapping[str, Union[bool, int, float, str]]

NO_PARAMETERS: Parameters = {}
UINT32 = range(2**32)
UINT64 = range(2**64)
INT64 = range(-(2**63), 2**63)
_PARAMETER_INTEGERS = range(INT64.start, UINT64.stop)


def instance(argument: str, value: object, kind: type[T]) -> T:
    if not isinstance(value, kind):
        raise mistyped(argument, f"of type {kind.__name__}", value)
    return value


def integer(argument: str, value: Any, bounds: range) -> int:
    """Like Triton, it takes whatever converts to an int, but for a float or a text."""
    if isinstance(value, (float, str, bytes)) or not (hasattr(value, "__int__") or hasattr(value, "__index__")):
        raise mistyped(argument, "an int", value)
    try:
        whole = int(_unwrapped(value))
    except (TypeError, ValueError, OverflowError):
        raise mistyped(argument, "an int", value) from None
    if whole not in bounds:
        raise TypeError(f"{argument} must be from {bounds.start} to {bounds.stop - 1}")
    return whole


def number(argument: str, value: Any) -> float:
    if isinstance(value, (str, bytes)):
        raise mistyped(argument, "a number", value)
    try:
        return float(_unwrapped(value))
    except (TypeError, ValueError, OverflowError):
        raise mistyped(argument, "a number that a float can hold", value) from None


def _unwrapped(value: Any) -> Any:
    """NumPy 1, which Triton has, converts an array of one element to a number. NumPy 2 does not."""
    return value.item() if isinstance(value, np.ndarray) and value.size == 1 else value


def correlation_id(value: Any) -> int | str:
    """The classes of the exceptions are Triton's."""
    if isinstance(value, str):
        return text("correlation_id", value)
    try:
        whole = int(operator.index(value))
    except TypeError:
        error = mistyped("correlation_id", "an int or a str", value)
        raise (error if value is None else TritonModelException(*error.args)) from None
    if whole not in UINT64:
        raise RuntimeError(f"correlation_id must be from 0 to {UINT64.stop - 1}")
    return whole


def _collection(argument: str, values: object, kind: type) -> Collection[Any]:
    if not isinstance(values, Collection) or isinstance(values, (str, bytes, dict)):
        raise mistyped(argument, f"a list of {kind.__name__}", values)
    return values


def texts(argument: str, values: object) -> list[str]:
    given = values if isinstance(values, (list, tuple)) else _collection(argument, values, str)
    return [value if type(value) is str else text(f"each of {argument}", value) for value in given]


def list_of(argument: str, values: object, kind: type[T]) -> list[T]:
    given = values if isinstance(values, (list, tuple)) else _collection(argument, values, kind)
    for value in given:
        if not isinstance(value, kind):
            if value is None:
                raise TritonModelException(f"{argument} must not contain None")
            raise mistyped(f"each of {argument}", f"of type {kind.__name__}", value)
    return list(given)


def parameters(given: object) -> Parameters:
    if not isinstance(given, dict):
        raise TritonModelException(f"parameters must be a dict, not {type(given).__name__}")
    checked = dict(given)
    for key, value in checked.items():
        if not isinstance(key, str):
            raise TritonModelException(f"parameter names must be str, not {type(key).__name__}")
        if not isinstance(value, (int, str)):
            raise TritonModelException(f"parameter '{key}' must be a bool, int or str, not {type(value).__name__}")
        if isinstance(value, int) and int(value) not in _PARAMETER_INTEGERS:
            raise TritonModelException(f"parameter '{key}' does not fit in 64 bits")
    return checked


def to_json(given: Parameters) -> str:
    return json.dumps(given, separators=(",", ":"), ensure_ascii=False)
