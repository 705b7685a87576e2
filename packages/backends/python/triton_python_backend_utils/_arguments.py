"""Checks of constructors' arguments. What passes them can always be sent to the server."""

from __future__ import annotations

import json
import operator
from collections.abc import Collection, Mapping
from typing import Any, TypeVar, Union

from ._errors import TritonModelException, mistyped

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
    try:
        number = int(operator.index(value))
    except TypeError:
        raise mistyped(argument, "an int", value) from None
    if number not in bounds:
        raise TypeError(f"{argument} must be from {bounds.start} to {bounds.stop - 1}")
    return number


def list_of(argument: str, values: object, kind: type[T]) -> list[T]:
    if type(values) is not list and (
        not isinstance(values, (tuple, Collection)) or isinstance(values, (str, bytes, dict))
    ):
        raise mistyped(argument, f"a list of {kind.__name__}", values)
    for value in values:
        if not isinstance(value, kind):
            if value is None and kind is not str:
                raise TritonModelException(f"{argument} must not contain None")
            raise mistyped(f"each of {argument}", f"of type {kind.__name__}", value)
    return list(values)


def parameters(given: object) -> Parameters:
    checked = dict(instance("parameters", given, dict))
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
