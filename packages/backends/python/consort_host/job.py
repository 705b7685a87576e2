from __future__ import annotations

import threading
from collections.abc import Callable
from functools import partial
from time import perf_counter_ns

from triton_python_backend_utils import InferenceRequest, InferenceResponse, Tensor, TritonError

from . import protocol, region
from .calls import Calls
from .channel import Channel
from .protocol import Wire
from .region import WireTensor


class Job:
    """One call of `execute`, with the lease that its responses and its calls to other models are written to."""

    def __init__(self, channel: Channel, calls: Calls, number: int, lease: list[int], requests: list[Wire]) -> None:
        self.number = number
        self.size = len(requests)
        self.cancelled: set[int] = set()
        self._channel = channel
        self._calls = calls
        self._requests = requests
        self._started_ns = self._read_ns = 0

        # Held from reserving space until the message is sent, because the server takes the lease apart in order.
        self._writing = threading.Lock()
        self._offset, self._room = lease
        self._has_ended = False

    def start(self, model: tuple[str, int]) -> list[InferenceRequest]:
        self._started_ns = self._read_ns = perf_counter_ns()
        requests = [
            protocol.read_request(wire, model, partial(self._is_cancelled, index))
            for index, wire in enumerate(self._requests)
        ]
        self._read_ns = perf_counter_ns()
        return requests

    def call(
        self, request: InferenceRequest, deliver: Callable[[InferenceResponse], None], is_unowned: bool = False
    ) -> bool:
        """False if the job has ended, and so can call nothing."""
        with self._writing:
            if self._has_ended:
                return False
            inputs = self._reserve(region.footprint(request._inputs)) or self._write(request._inputs)
            if isinstance(inputs, TritonError):
                deliver(InferenceResponse(error=inputs))
            else:
                wire = protocol.wire_request(request, inputs)
                if is_unowned:
                    wire["unowned"] = True
                self._calls.infer(self.number, request._model_name, request._model_version, wire, deliver)
            return True

    def finish(self, responses: list[InferenceResponse]) -> None:
        executed_ns = perf_counter_ns()
        outputs = list(map(_requested, responses, self._requests))
        errors = [response._error for response in responses]
        sizes = list(map(region.footprint, outputs))
        with self._writing:
            self._has_ended = True
            # If there is no room for all, the largest fail until there is.
            while refusal := self._reserve(sum(sizes)):
                largest = sizes.index(max(sizes))
                errors[largest], sizes[largest] = refusal, 0
            outcomes = []
            for response, tensors, error in zip(responses, outputs, errors):
                written = error or self._write(tensors)
                if isinstance(written, TritonError):
                    outcomes.append(protocol.wire_failure(written))
                else:
                    outcomes.append(protocol.wire_response(response, written))
            times_us = (
                (self._read_ns - self._started_ns) // 1000,
                (executed_ns - self._read_ns) // 1000,
                (perf_counter_ns() - executed_ns) // 1000,
            )
            self._channel.send("result", self.number, times_us, outcomes)

    def _is_cancelled(self, index: int) -> bool:
        self._channel.poll()
        return index in self.cancelled

    def _reserve(self, byte_length: int) -> TritonError | None:
        if byte_length <= self._room:
            return None
        self._room = 0
        lease = self._calls.grow(self.number, byte_length)
        if isinstance(lease, dict):
            return protocol.read_failure(lease)
        self._offset, self._room = lease
        return None

    def _write(self, tensors: list[Tensor]) -> list[WireTensor] | TritonError:
        try:
            written, end = region.write(tensors, self._offset)
        except OSError as error:
            return TritonError(f"cannot write tensors to shared memory: {error}", TritonError.UNAVAILABLE)
        self._room -= end - self._offset
        self._offset = end
        return written


def _requested(response: InferenceResponse, request: Wire) -> list[Tensor]:
    if response._error:
        return []
    names = request["outputs"]
    by_name = {}
    for tensor in response._tensors:
        if tensor._name in names:
            by_name[tensor._name] = tensor
    return list(by_name.values())
