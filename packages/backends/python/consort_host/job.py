from __future__ import annotations

import threading
from collections.abc import Sequence
from time import perf_counter_ns

from triton_python_backend_utils import InferenceRequest, InferenceResponse, ResponseSender, TritonError

from . import protocol
from .calls import Calls, Recipient
from .frames import CALL, EMPTY, FINAL, RESULT, Wire, Words, encode, to_json
from .lease import Lease, size_of
from .outbox import Outbox, Wanted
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
    _given: Sequence[InferenceRequest] = ()
    _started_ns = _read_ns = 0

    def __init__(self, services: Services, words: Words, options: list[Wire | None] | None) -> None:
        self.number, self.claim, lease_offset, lease_bytes, _, self.size = words[:6]
        self._services = services
        self._lease = Lease(services, self.number, lease_offset, lease_bytes)
        self._words = words
        self._options = options
        self._wanted: list[Wanted] = []

    @property
    def outbox(self) -> Outbox:
        if self._outbox is None:
            with _opening:
                if self._outbox is None:
                    self._outbox = Outbox(self._services, self.number, self._lease, self._wanted, self._has_returned)
        return self._outbox

    def sender(self, index: int) -> ResponseSender:
        return ResponseSender(self.outbox, index)

    def skip(self) -> None:
        """For one that has been recalled. Its inputs may belong to another request by now."""
        del self._services.open_jobs[self.number]
        self._services.channel.send(encode(RESULT, (self.number, 0, 0, 0)))

    def start(self) -> list[InferenceRequest]:
        self.has_started = True
        self._started_ns = self._read_ns = perf_counter_ns()
        services, words, at = self._services, self._words, 6
        requests = []
        for index in range(self.size):
            end = at + 3 + words[at + 2]
            outputs = services.outputs_named(words[at + 3 : end])
            self._wanted.append((outputs, words[at : at + 2]))
            # The outputs that may stay on a GPU, and the inputs that are lent.
            end += 1 + words[end]
            end += 1 + words[end]
            # The constructor is for models: it is slower, and refuses the floats that a client's parameters may hold.
            request = object.__new__(InferenceRequest)
            request._inputs, at = services.arena.read(words, end, services.input_names)
            request._outputs = list(outputs)
            request._model_name, request._model_version = services.model
            request._origin = self
            request._index = index
            if self._options and (options := self._options[index]):
                protocol.read_options(options, request)
            requests.append(request)
        self._given = requests
        self._read_ns = perf_counter_ns()
        return requests.copy()

    def call(self, calls: Calls, request: InferenceRequest, recipient: Recipient, extras: Wire) -> bool:
        """False if the job has ended, and so can call nothing."""
        outbox = self.outbox
        with outbox.writing:
            if outbox.has_ended:
                return False
            indices = {tensor._name: at for at, tensor in enumerate(request._inputs)}
            words = self._lease.write(request._inputs, indices, [0, self.number])
            if isinstance(words, TritonError):
                recipient.receive(protocol.Answer((0, FINAL), {"error": protocol.wire_failure(words)}))
                return True
            if (owner := request._trace._sender) and owner._destination is outbox:
                extras["member"] = owner._index
            detail = protocol.call_detail(request, extras)
            words[0] = calls.expect(recipient)
            self._services.channel.send(encode(CALL, words, detail))
            return True

    def finish(self, responses: Sequence[InferenceResponse | None]) -> None:
        """None leaves a request to its sender."""
        executed_ns = perf_counter_ns()
        with _opening:
            self._has_returned = self._outbox is None and None not in responses
        if self._has_returned:
            self._report(responses, executed_ns)
            del self._services.open_jobs[self.number]
        else:
            with self.outbox.writing:
                self._report([self._hand_over(*each) for each in enumerate(responses)], executed_ns)
                self.outbox.end_execution()
        self._given = ()

    def _hand_over(self, index: int, response: InferenceResponse | None) -> InferenceResponse | None:
        """Gives what is left for the result to carry."""
        if response is None:
            self.outbox.leave_to(self._given[index].get_response_sender(), index)
        elif index not in self.outbox.streams:
            return response
        elif response._error:
            self.outbox.give_up(index, response._error)
        return None

    def _report(self, responses: Sequence[InferenceResponse | None], executed_ns: int) -> None:
        lease, start = self._lease, self._lease.offset
        words = [self.number, 0, 1, self._read_ns - self._started_ns, executed_ns - self._read_ns, 0, self.size]
        has_details = False
        for index, response in enumerate(responses):
            if response is None or response._error:
                words += (FINAL | EMPTY if response is None else FINAL, 0)
            else:
                words.append(FINAL)
                lease.put(response._tensors, self._wanted[index][0], words)
            if response and (response._error or response._parameters):
                has_details = True
        if lease.offset > lease.end:
            return self._report(self._make_room(list(responses), lease.offset - start), executed_ns)
        detail = to_json([each and protocol.response_detail(each) for each in responses]) if has_details else b""
        words[5] = perf_counter_ns() - executed_ns
        self._services.channel.send(encode(RESULT, words, detail))

    def _make_room(self, responses: list[InferenceResponse | None], byte_length: int) -> list[InferenceResponse | None]:
        """If there is no room for all, the largest fails."""
        if refusal := self._lease.grow(byte_length):
            sizes = [size_of(each, wanted[0]) for each, wanted in zip(responses, self._wanted)]
            responses[sizes.index(max(sizes))] = InferenceResponse(error=refusal)
        return responses
