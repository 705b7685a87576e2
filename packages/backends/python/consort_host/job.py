from __future__ import annotations

import threading
from collections.abc import Sequence
from time import perf_counter_ns

from triton_python_backend_utils import InferenceRequest, InferenceResponse, ResponseSender, Tensor, TritonError
from triton_python_backend_utils._model import responses_from

from . import plain, protocol, region
from .calls import Recipient
from .codec import encode
from .outbox import Outbox
from .protocol import Wire
from .services import Services

# Settles whether a job has an outbox, when one thread asks for it while another finishes the job.
_opening = threading.RLock()


class Job:
    """
    One call of `execute`. It ends when that has returned and none of its streams is open. Most jobs do nothing but return
    responses, so the outbox and the senders are made when they are first asked for.
    """

    has_started = False
    _outbox: Outbox | None = None
    _has_returned = False
    _has_called = False
    _given: Sequence[InferenceRequest] = ()
    _started_ns = _read_ns = 0

    def __init__(self, services: Services, number: int, extent: list[int], requests: list[Wire]) -> None:
        self.number = number
        self.size = len(requests)
        self._services = services
        self._extent = extent
        self._requests = requests

    @property
    def outbox(self) -> Outbox:
        if self._outbox is None:
            with _opening:
                if self._outbox is None:
                    is_over = self._has_returned
                    self._outbox = Outbox(self._services, self.number, self._extent, self._requests, is_over)
        return self._outbox

    def sender(self, index: int) -> ResponseSender:
        return ResponseSender(self.outbox, index)

    def start(self) -> list[InferenceRequest]:
        self.has_started = True
        self._started_ns = self._read_ns = perf_counter_ns()
        self._given = requests = protocol.read_requests(self._requests, self._services.model, self)
        self._read_ns = perf_counter_ns()
        return requests.copy()

    def call(self, request: InferenceRequest, recipient: Recipient, streams: bool, is_unowned: bool = False) -> bool:
        """False if the job has ended, and so can call nothing."""
        outbox = self.outbox
        with outbox.writing:
            if outbox.has_ended:
                return False
            self._has_called = True
            calls = self._services.calls
            is_plain = not (streams or is_unowned or request._trace._sender or protocol.has_options(request))
            if is_plain and (text := outbox.lease.put_plainly(request._inputs)) is not None:
                line = plain.INFER % (calls.expect(recipient), self.number, plain.call_head(request), text)
                self._services.channel.send_line(line)
                return True
            inputs = outbox.lease.put(request._inputs)
            if isinstance(inputs, TritonError):
                recipient.receive(protocol.wire_failure(inputs))
                return True
            wire = protocol.wire_request(request, inputs)
            if (owner := request._trace._sender) and owner._destination is outbox:
                wire["member"] = owner._index
            if is_unowned:
                wire["unowned"] = True
            if streams:
                wire["streams"] = True
            model = request._model_name, request._model_version
            self._services.channel.send("infer", calls.expect(recipient), self.number, *model, wire)
            return True

    def finish_plainly(self, returned: object) -> bytes | None:
        """Does what `finish` does, if `execute` only returned a few small tensors. Otherwise it gives None."""
        executed_ns = perf_counter_ns()
        with _opening:
            if self._outbox or self._services.is_decoupled:
                return None
            outcomes = plain.write_outcomes(returned, self._requests, self._extent)
            if outcomes is None:
                return None
            self._has_returned = True
        read_ns = self._read_ns
        line = plain.RESULT % (
            self.number,
            (read_ns - self._started_ns) // 1000,
            (executed_ns - read_ns) // 1000,
            (perf_counter_ns() - executed_ns) // 1000,
            outcomes,
        )
        self._services.channel.defer_line(line)
        del self._services.open_jobs[self.number], self._given
        return line

    def responses_from(self, returned: object) -> Sequence[InferenceResponse | None]:
        return responses_from(returned, self.size, self._services.is_decoupled)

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
            line = encode(("result", self.number, times_us, outcomes))
            self._services.channel.defer_line(line)
            outbox.end_execution()
        self._given = ()
        return None if self._has_called or outbox.streams else line

    def _hand_over(self, index: int, response: InferenceResponse | None) -> InferenceResponse | None:
        """Gives what is left for the result to carry."""
        if response is None:
            self.outbox.leave_to(self._given[index].get_response_sender(), index)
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
