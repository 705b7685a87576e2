"""Requests and responses in the form that `packages/workers/src/protocol/messages.ts` defines, and back."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from triton_python_backend_utils import InferenceRequest, InferenceResponse, TritonError
from triton_python_backend_utils._errors import ErrorCode
from triton_python_backend_utils._model import failure

from .arena import Arena
from .frames import FINAL, Wire, Words, to_json
from .tracebacks import shortened

if TYPE_CHECKING:
    from .gpu_outputs import Export

_SEQUENCE_START, _SEQUENCE_END = 1, 2


class BatchError(TritonError):
    """An exception that `execute` raised. It may quote any request of the batch."""


class Answer(NamedTuple):
    """One response to a call that the model has made."""

    words: Words
    detail: Wire

    @property
    def is_last(self) -> bool:
        return bool(self.words[1] & FINAL)


def read_options(wire: Wire, request: InferenceRequest) -> None:
    request._id = wire.get("id", "")
    request._parameters = wire.get("parameters", {})
    request._timeout = wire.get("timeoutUs", 0)
    request._carrier = wire.get("trace")
    if sequence := wire.get("sequence"):
        request._correlation_id = sequence["id"]
        request._flags = _SEQUENCE_START * sequence["start"] | _SEQUENCE_END * sequence["end"]


def is_resumed(request: InferenceRequest) -> bool:
    """For an iterative model: whether this is a later iteration. A filler and a warm-up have no id."""
    return bool(request._correlation_id) and not request._flags & _SEQUENCE_START


def call_detail(request: InferenceRequest, extras: Wire) -> bytes:
    is_sequence = request._correlation_id or request._flags
    if is_sequence or request._id or request._parameters or request._timeout:
        options = extras["options"] = {
            "id": request._id,
            "parameters": request._parameters,
            "timeoutUs": request._timeout,
        }
        if is_sequence:
            start, end = (bool(request._flags & flag) for flag in (_SEQUENCE_START, _SEQUENCE_END))
            options["sequence"] = {"id": request._correlation_id, "start": start, "end": end}
    names = tuple([tensor._name for tensor in request._inputs])
    encode = _call_detail.__wrapped__ if extras else _call_detail
    return encode(request._model_name, request._model_version, names, tuple(request._outputs), **extras)


@lru_cache(maxsize=256)
def _call_detail(model: str, version: int, names: tuple[str, ...], outputs: tuple[str, ...], **extras: object) -> bytes:
    return to_json(
        {"model": model, "version": version, "names": names, "outputs": list(dict.fromkeys(outputs)), **extras}
    )


def read_response(arena: Arena, answer: Answer) -> InferenceResponse:
    words, detail = answer
    if "error" in detail:
        return InferenceResponse(error=read_failure(detail["error"]))
    response = object.__new__(InferenceResponse)
    try:
        response._tensors = arena.read(words, 3, detail["names"])[0]
    except (MemoryError, ValueError) as problem:
        return failure(f"cannot read the response: {problem!r}")
    if "parameters" in detail:
        response._parameters = detail["parameters"]
    return response


def response_detail(response: InferenceResponse, export: Export | None) -> Wire | None:
    if response._error:
        return {"error": wire_failure(response._error)}
    detail: Wire | None = {"parameters": response._parameters} if response._parameters else None
    return {**(detail or {}), "downloads": export.downloads} if export and export.downloads else detail


def read_failure(wire: Wire) -> TritonError:
    return TritonError(wire["message"], ErrorCode[wire["code"]])


def wire_failure(error: TritonError) -> Wire:
    wire: Wire = {"code": error.code().name, "message": shortened(error.message())}
    if isinstance(error, BatchError):
        wire["isOfBatch"] = True
    return wire
