"""Requests and responses in the form that `src/python/protocol.ts` defines, and back."""

from __future__ import annotations

from typing import Any

from triton_python_backend_utils import InferenceRequest, InferenceResponse, Tensor, TritonError
from triton_python_backend_utils._errors import ErrorCode
from triton_python_backend_utils._model import failure
from triton_python_backend_utils._sender import Origin

from . import region
from .region import WireTensor
from .tracebacks import shortened

Wire = dict[str, Any]


def read_requests(wires: list[Wire], model: tuple[str, int], origin: Origin) -> list[InferenceRequest]:
    requests: list[InferenceRequest] = []
    for wire in wires:
        # The constructor is for models: it is slower, and refuses the floats that a client's parameters may hold.
        request = object.__new__(InferenceRequest)
        request._inputs = inputs = []
        for tensor in wire["inputs"]:
            inputs.append(region.read(tensor))
        request._outputs = wire["outputs"]
        request._model_name, request._model_version = model
        request._origin = origin
        request._index = len(requests)
        if len(wire) > 2:
            _read_options(wire, request)
        requests.append(request)
    return requests


def _read_options(wire: Wire, request: InferenceRequest) -> None:
    request._id = wire.get("id", "")
    request._parameters = wire.get("parameters", {})
    request._correlation_id = wire.get("correlation_id", 0)
    request._flags = wire.get("flags", 0)
    request._timeout = wire.get("timeout", 0)
    request._carrier = wire.get("trace")


def has_options(request: InferenceRequest) -> object:
    return request._id or request._parameters or request._correlation_id or request._flags or request._timeout


def wire_request(request: InferenceRequest, inputs: list[WireTensor]) -> Wire:
    wire: Wire = {"inputs": inputs, "outputs": list(dict.fromkeys(request._outputs))}
    if has_options(request):
        wire.update(id=request._id, parameters=request._parameters, timeout=request._timeout)
        wire.update(correlation_id=request._correlation_id, flags=request._flags)
    return wire


def is_last(answer: Wire) -> bool:
    return "more" not in answer


def read_response(wire: Wire) -> InferenceResponse:
    if error := wire if "code" in wire else wire.get("error"):
        return InferenceResponse(error=read_failure(error))
    try:
        tensors = list(map(region.read, wire["outputs"]))
    except (MemoryError, OSError, ValueError) as problem:
        return failure(f"cannot read the response: {problem!r}")
    response = object.__new__(InferenceResponse)
    response._tensors = tensors
    if "parameters" in wire:
        response._parameters = wire["parameters"]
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
