"""Requests and responses in the form that `src/python/protocol.ts` defines, and back."""

from __future__ import annotations

from typing import Any

from triton_python_backend_utils import InferenceRequest, InferenceResponse, ResponseSender, Tensor, TritonError
from triton_python_backend_utils._errors import ErrorCode
from triton_python_backend_utils._model import failure

from . import region
from .region import WireTensor
from .tracebacks import shortened

Wire = dict[str, Any]


def read_request(wire: Wire, model: tuple[str, int], sender: ResponseSender) -> InferenceRequest:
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
    request._sender = sender
    if "trace" in wire:
        request._carrier = wire["trace"]
    return request


def wire_request(request: InferenceRequest, inputs: list[WireTensor]) -> Wire:
    wire: Wire = {"inputs": inputs, "outputs": list(dict.fromkeys(request._outputs))}
    if request._id or request._parameters or request._correlation_id or request._flags or request._timeout:
        wire.update(id=request._id, parameters=request._parameters, timeout=request._timeout)
        wire.update(correlation_id=request._correlation_id, flags=request._flags)
    return wire


def is_last(answer: Wire) -> bool:
    return "more" not in answer


def read_response(wire: Wire) -> InferenceResponse:
    if error := wire if "code" in wire else wire.get("error"):
        return InferenceResponse(error=read_failure(error))
    try:
        response = InferenceResponse(list(map(region.read, wire["outputs"])))
    except (MemoryError, OSError, ValueError) as problem:
        return failure(f"cannot read the response: {problem!r}")
    response._parameters = wire.get("parameters", {})
    return response


def requested(response: InferenceResponse | None, request: Wire) -> list[Tensor]:
    if response is None or response._error:
        return []
    names, tensors = request["outputs"], response._tensors
    if len(tensors) == 1 and tensors[0]._name in names:
        return tensors
    by_name = {}
    for tensor in tensors:
        if tensor._name in names:
            by_name[tensor._name] = tensor
    return list(by_name.values())


def wire_outcome(response: InferenceResponse, outputs: list[WireTensor] | TritonError) -> Wire:
    if isinstance(outputs, TritonError):
        return wire_failure(outputs)
    return {"outputs": outputs, "parameters": response._parameters} if response._parameters else {"outputs": outputs}


def read_failure(wire: Wire) -> TritonError:
    return TritonError(wire["message"], ErrorCode[wire["code"]])


def wire_failure(error: TritonError) -> Wire:
    return {"code": error.code().name, "message": shortened(error.message())}
