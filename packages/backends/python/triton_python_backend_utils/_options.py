"""The flags of requests and responses, and the small values that a request is built with."""

from __future__ import annotations

from enum import IntEnum
from typing import TYPE_CHECKING

from . import _arguments

if TYPE_CHECKING:
    from ._sender import ResponseSender

TRITONSERVER_REQUEST_FLAG_SEQUENCE_START = 1
TRITONSERVER_REQUEST_FLAG_SEQUENCE_END = 2
TRITONSERVER_RESPONSE_COMPLETE_FINAL = 1
TRITONSERVER_REQUEST_RELEASE_ALL = 1
TRITONSERVER_REQUEST_RELEASE_RESCHEDULE = 2


class MemoryType(IntEnum):
    TRITONSERVER_MEMORY_GPU = 0
    TRITONSERVER_MEMORY_CPU = 1


TRITONSERVER_MEMORY_GPU = MemoryType.TRITONSERVER_MEMORY_GPU
TRITONSERVER_MEMORY_CPU = MemoryType.TRITONSERVER_MEMORY_CPU


class PreferredMemory:
    """Where a caller would like a response's tensors."""

    def __init__(self, preferred_memory_type: int = TRITONSERVER_MEMORY_GPU, preferred_device_id: int = 0) -> None:
        memory_type = _arguments.integer("preferred_memory_type", preferred_memory_type, range(2))
        device = _arguments.integer("preferred_device_id", preferred_device_id, _arguments.INT64)
        self._gpu = device if memory_type == TRITONSERVER_MEMORY_GPU else None


class InferenceTrace:
    """A request's trace. Calls from a model belong to it whether or not it is passed on."""

    _carrier: str | None = None
    # That of the request whose trace this is, which says which one of a batch a call is for.
    _sender: ResponseSender | None = None

    def get_context(self, mode: str = "opentelemetry") -> str | None:
        """The W3C `traceparent` and `tracestate` headers as a JSON object, or None if the request is not traced."""
        return self._carrier if mode == "opentelemetry" else None
