from __future__ import annotations

from collections.abc import Callable, Sequence
from time import perf_counter_ns

from triton_python_backend_utils import InferenceRequest, InferenceResponse, ResponseSender, TritonError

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
            inputs = self.outbox.lease.put(request._inputs)
            if isinstance(inputs, TritonError):
                recipient.receive(protocol.wire_failure(inputs))
                return True
            wire = protocol.wire_request(request, inputs)
            if is_unowned:
                wire["unowned"] = True
            if streams:
                wire["streams"] = True
            self._services.calls.infer(self.number, request._model_name, request._model_version, wire, recipient)
            return True

    def finish(self, responses: Sequence[InferenceResponse | None]) -> None:
        """None leaves a request to its sender."""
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
            self._services.channel.send("result", self.number, times_us, outcomes)
            outbox.end_execution()
        self._senders.clear()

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
        refused: dict[int, TritonError] = {}
        # If there is no room for all, the largest fail until there is.
        while refusal := lease.reserve(sum(map(region.footprint, outputs))):
            largest = max(range(self.size), key=lambda index: region.footprint(outputs[index]))
            refused[largest], outputs[largest] = refusal, []
        outcomes: list[Wire | None] = [None] * self.size
        for index, response in enumerate(responses):
            if response is not None:
                written = response._error or refused.get(index) or lease.write(outputs[index])
                outcomes[index] = protocol.wire_outcome(response, written)
        return outcomes
