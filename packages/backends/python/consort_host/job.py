from __future__ import annotations

from collections.abc import Callable, Sequence
from time import perf_counter_ns

from triton_python_backend_utils import InferenceRequest, InferenceResponse, ResponseSender, Tensor, TritonError

from . import protocol, region
from .calls import Recipient
from .outbox import Outbox
from .protocol import Wire
from .services import Services


class Job:
    """One call of `execute`. It ends when that has returned and none of its streams is open."""

    def __init__(
        self, services: Services, number: int, extent: list[int], requests: list[Wire], on_end: Callable[[int], object]
    ) -> None:
        self.number = number
        self.size = len(requests)
        self.outbox = Outbox(services, number, extent, requests, on_end)
        self._services = services
        self._requests = requests
        self._senders: list[ResponseSender] = []
        self._started_ns = self._read_ns = 0
        self._has_called = False

    def start(self, model: tuple[str, int]) -> list[InferenceRequest]:
        self._started_ns = self._read_ns = perf_counter_ns()
        requests = []
        for index, wire in enumerate(self._requests):
            sender = ResponseSender(self.outbox, index)
            self._senders.append(sender)
            requests.append(protocol.read_request(wire, model, sender))
        self._read_ns = perf_counter_ns()
        return requests

    def call(self, request: InferenceRequest, recipient: Recipient, streams: bool, is_unowned: bool = False) -> bool:
        """False if the job has ended, and so can call nothing."""
        with self.outbox.writing:
            if self.outbox.has_ended:
                return False
            self._has_called = True
            inputs = self.outbox.lease.put(request._inputs)
            if isinstance(inputs, TritonError):
                recipient.receive(protocol.wire_failure(inputs))
                return True
            wire = protocol.wire_request(request, inputs)
            if (owner := request._trace._sender) and owner._destination is self.outbox:
                wire["member"] = owner._index
            if is_unowned:
                wire["unowned"] = True
            if streams:
                wire["streams"] = True
            self._services.calls.infer(self.number, request._model_name, request._model_version, wire, recipient)
            return True

    def finish(self, responses: Sequence[InferenceResponse | None]) -> bytes | None:
        """
        None leaves a request to its sender. The result is deferred, for the caller to flush. Gives its line, unless it
        makes sense only after the job's other messages.
        """
        executed_ns = perf_counter_ns()
        outbox = self.outbox
        with outbox.writing:
            if outbox.streams or None in responses:
                responses = [self._hand_over(index, response) for index, response in enumerate(responses)]
            outcomes = self._write(responses)
            times_us = (
                (self._read_ns - self._started_ns) // 1000,
                (executed_ns - self._read_ns) // 1000,
                (perf_counter_ns() - executed_ns) // 1000,
            )
            line = self._services.channel.defer("result", self.number, times_us, outcomes)
            outbox.end_execution()
        self._senders.clear()
        return None if self._has_called or outbox.streams else line

    def _hand_over(self, index: int, response: InferenceResponse | None) -> InferenceResponse | None:
        """Gives what is left for the result to carry."""
        if response is None:
            self.outbox.leave_to(self._senders[index], index)
        elif index not in self.outbox.streams:
            return response
        elif response._error:
            self.outbox.give_up(index, response._error)
        return None

    def _write(self, responses: Sequence[InferenceResponse | None]) -> list[Wire | None]:
        lease = self.outbox.lease
        outputs = list(map(protocol.requested, responses, self._requests))
        if refusal := lease.reserve(region.footprint(*outputs)):
            responses = self._shed(list(responses), outputs, refusal)
        outcomes: list[Wire | None] = []
        for response, tensors in zip(responses, outputs):
            if response is None:
                outcomes.append(None)
            else:
                outcomes.append(protocol.wire_outcome(response, response._error or lease.write(tensors)))
        return outcomes

    def _shed(
        self, responses: list[InferenceResponse | None], outputs: list[list[Tensor]], refusal: TritonError | None
    ) -> list[InferenceResponse | None]:
        """If there is no room for all, the largest fail until there is."""
        while refusal:
            largest = outputs.index(max(outputs, key=region.footprint))
            responses[largest], outputs[largest] = InferenceResponse(error=refusal), []
            refusal = self.outbox.lease.reserve(region.footprint(*outputs))
        return responses
