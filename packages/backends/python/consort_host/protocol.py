"""Requests and responses in the form that `src/python/protocol.ts` defines, and back."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from triton_python_backend_utils import InferenceRequest, InferenceResponse, TritonError
from triton_python_backend_utils._errors import ErrorCode

from . import region
from .region import WireTensor
from .tracebacks import shortened

Wire = dict[str, Any]


def read_request(wire: Wire, model: tuple[str, int], is_cancelled: Callable[[], bool]) -> InferenceRequest:
    # The constructor is for models: it is slower, and refuses the floats that a client's parameters may hold.
    request = InferenceRequest.__new__(InferenceRequest)
    request._inputs = list(map(region.read, wire["inputs"]))
    request._outputs = wire["outputs"]
    request._id = wire.get("id", "")
    request._parameters = wire.get("parameters", {})
    request._correlation_id = wire.get("correlation_id", 0)
    request._flags = wire.get("flags", 0)
    request._timeout = wire.get("timeout", 0)
    request._model_name, request._model_version = model
    request._is_cancelled = is_cancelled
    return request


def wire_request(request: InferenceRequest, inputs: list[WireTensor]) -> Wire:
    wire: Wire = {"inputs": inputs, "outputs": list(dict.fromkeys(request._outputs))}
    if request._id or request._parameters or request._correlation_id or request._flags or request._timeout:
        wire.update(id=request._id, parameters=request._parameters, timeout=request._timeout)
        wire.update(correlation_id=request._correlation_id, flags=request._flags)
    return wire


def read_response(wire: Wire) -> InferenceResponse:
    if "code" in wire:
        return InferenceResponse(error=read_failure(wire))
    response = InferenceResponse(list(map(region.read, wire["outputs"])))
    response._parameters = wire.get("parameters", {})
    return response


def wire_response(response: InferenceResponse, outputs: list[WireTensor]) -> Wire:
    return {"outputs": outputs, "parameters": response._parameters} if response._parameters else {"outputs": outputs}


def read_failure(wire: Wire) -> TritonError:
    return TritonError(wire["message"], ErrorCode[wire["code"]])


def wire_failure(error: TritonError) -> Wire:
    return {"code": error.code().name, "message": shortened(error.message())}
