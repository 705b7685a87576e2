from __future__ import annotations

import copy
import threading
from collections.abc import Mapping, Sequence
from time import perf_counter_ns

from triton_python_backend_utils import InferenceRequest, InferenceResponse, ResponseSender, TritonError
from triton_python_backend_utils._cuda import GPUS
from triton_python_backend_utils._model import refuse_rescheduling

from . import gpu_inputs, protocol
from .calls import Calls, Recipient
from .frames import EMPTY, FINAL, RESCHEDULED, RESULT, Wire, Words, encode, to_json
from .gpu_outputs import Export, place
from .lease import Lease, size_of
from .loans import Loan
from .outbox import Outbox, Wanted
from .services import Services

# Settles whether a job has an outbox, when one thread asks for it while another finishes the job.
_opening = threading.RLock()
_NO_EXPORTS: dict[int, Export] = {}
_NOT_RESUMED: Mapping[int, Outbox | None] = {}


class Job:
    """
    One call of `execute`. It ends when that has returned and none of its streams is open. Most jobs do nothing but return
    responses, so the outbox and the senders are made when they are first asked for.
    """

    has_started = False
    _outbox: Outbox | None = None
    _has_returned = False
    _given: Sequence[InferenceRequest] = ()
    _refusals: Sequence[TritonError | None] = ()
    _resumed = _NOT_RESUMED
    """For each request that an earlier job has rescheduled, the outbox that has its stream."""
    _rescheduled: tuple[int, ...] = ()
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
        """Leaves out the requests whose inputs cannot be had. From then on, `size` counts only the others."""
        self.has_started = True
        self._started_ns = self._read_ns = perf_counter_ns()
        services, words, at = self._services, self._words, 6
        lent = self.accept_loans() if services.takes_gpu_tensors else None
        requests = []
        for index in range(self.size):
            end = at + 3 + words[at + 2]
            outputs = services.outputs_named(words[at + 3 : end])
            lent_at = end + 1 + words[end]
            self._wanted.append((outputs, words[at : at + 2], words[end + 1 : lent_at]))
            # The constructor is for models: it is slower, and refuses the floats that a client's parameters may hold.
            request = object.__new__(InferenceRequest)
            request._inputs, at = services.arena.read(words, lent_at + 1 + words[lent_at], services.input_names)
            request._outputs = list(outputs)
            request._model_name, request._model_version = services.model
            request._origin = self
            request._index = index
            if self._options and (options := self._options[index]):
                protocol.read_options(options, request)
            requests.append(request)
        self._given = requests
        if services.is_iterative:
            self._resumed = {each._index: self._resume(each) for each in requests if protocol.is_resumed(each)}
        given = requests.copy() if lent is None else self._receive_gpu_inputs(lent)
        self._read_ns = perf_counter_ns()
        return given

    def _resume(self, request: InferenceRequest) -> Outbox | None:
        services = self._services
        outbox, request._sender = services.rescheduled.resume(request._correlation_id, services.is_decoupled)
        return outbox

    def accept_loans(self) -> list[Loan]:
        """All at once and before any input is read, so that a failure leaks none."""
        words, at, locations = self._words, 6, []
        for _ in range(self.size):
            at += 3 + words[at + 2]
            at += 1 + words[at]
            end = at + 1 + words[at]
            found, at = gpu_inputs.find_lent(words, end, words[at + 1 : end])
            locations += found
        return self._services.loans.accept(locations)

    def _receive_gpu_inputs(self, lent: list[Loan]) -> list[InferenceRequest]:
        refusals = gpu_inputs.receive(self._services.loans, [request._inputs for request in self._given], lent)
        given = [request for request, refusal in zip(self._given, refusals) if not refusal]
        if len(given) < self.size:
            self._refusals, self.size = refusals, len(given)
        return given

    def call(self, calls: Calls, request: InferenceRequest, recipient: Recipient, extras: Wire) -> bool:
        """False if the job has ended, and so can call nothing."""
        outbox = self.outbox
        with outbox.writing:
            if outbox.has_ended:
                return False
            if (owner := request._trace._sender) and owner._destination is outbox:
                extras["member"] = owner._index
            for index in self._resumed:
                if self._given[index]._sender is owner:
                    extras["member"] = index
            calls.send(self.number, self._lease, request, recipient, extras)
            return True

    def finish(self, responses: Sequence[InferenceResponse | None]) -> None:
        """None leaves a request to its sender."""
        executed_ns = perf_counter_ns()
        if self._refusals:
            rest = iter(responses)
            responses = [InferenceResponse(error=refusal) if refusal else next(rest) for refusal in self._refusals]
        if self._resumed:
            responses = [self._end_iteration(*each) for each in enumerate(responses)]
        with _opening:
            self._has_returned = self._outbox is None and None not in responses
        if self._has_returned:
            self._report(responses, executed_ns)
            del self._services.open_jobs[self.number]
        else:
            with self.outbox.writing:
                self._report([self._hand_over(*each) for each in enumerate(responses)], executed_ns)
                self.outbox.end_execution()
                self._resumed = _NOT_RESUMED
        self._given = ()

    def _end_iteration(self, index: int, response: InferenceResponse | None) -> InferenceResponse | None:
        """Leaves a resumed request only its error, which the server must know to be this batch's, and not the first's."""
        if index not in self._resumed:
            return response
        outbox, sender = self._resumed[index], self._given[index].get_response_sender()
        if sender._is_rescheduled:
            self._rescheduled += (index,)
            return refuse_rescheduling(response, is_iterative=True)
        if outbox is None or (response and response._error):
            return response if outbox else None
        if response:
            outbox.send(sender._index, response, True)
        with outbox.writing:
            outbox.stop_rescheduling(sender._index)
        return None

    def _hand_over(self, index: int, response: InferenceResponse | None) -> InferenceResponse | None:
        """Gives what is left for the result to carry."""
        if index in self._resumed:
            return response
        # A job that failed to start has no requests.
        if self._given and (sender := self._given[index].get_response_sender())._is_rescheduled:
            response = refuse_rescheduling(response, self._services.is_iterative)
            if response is None:
                self._rescheduled += (index,)
                self.outbox.reschedule(sender, index, self._given[index]._correlation_id)
                return None
        if response is None:
            self.outbox.leave_to(self._given[index].get_response_sender(), index)
        elif index not in self.outbox.streams:
            return response
        elif response._error:
            self.outbox.give_up(index, response._error)
        return None

    def _report(
        self, responses: Sequence[InferenceResponse | None], executed_ns: int, exports: dict[int, Export] = _NO_EXPORTS
    ) -> None:
        if GPUS and exports is _NO_EXPORTS:
            responses = list(responses)
            exports = self._place(responses)
        lease, start = self._lease, self._lease.offset
        words = [self.number, 0, 1, self._read_ns - self._started_ns, executed_ns - self._read_ns, 0, len(responses)]
        has_details = False
        for index, response in enumerate(responses):
            if response is None or response._error:
                words += (FINAL if response else FINAL | EMPTY | RESCHEDULED * (index in self._rescheduled), 0)
            else:
                words.append(FINAL)
                lease.put(response._tensors, self._wanted[index][0], words)
            if response and (response._error or response._parameters):
                has_details = True
        if lease.offset > lease.end:
            return self._report(self._make_room(list(responses), lease.offset - start), executed_ns, exports)
        if exports and (remade := self._complete(list(responses), exports)):
            lease.offset = start
            return self._report(remade, executed_ns, exports)
        detail = b""
        if has_details or exports:
            details = [each and protocol.response_detail(each, exports.get(at)) for at, each in enumerate(responses)]
            detail = to_json(details) if any(details) else b""
        words[5] = perf_counter_ns() - executed_ns
        self._services.channel.send(encode(RESULT, words, detail))
        if has_details and any(each and each._error for each in responses):
            self._services.upkeep.note_failure()

    def _place(self, responses: list[InferenceResponse | None]) -> dict[int, Export]:
        """Replaces each response that has GPU tensors with one that can be laid out, or with its failure."""
        loans, exports = self._services.loans, {}
        for index, response in enumerate(responses):
            if response and not response._error:
                indices, _, gpu_outputs = self._wanted[index]
                if export := Export.of(loans, response._tensors, indices, gpu_outputs):
                    exports[index] = export
                    placed = responses[index] = copy.copy(response)
                    placed._tensors = export.tensors
        for index, error in zip(exports, place(loans, list(exports.values()))):
            if error:
                responses[index] = InferenceResponse(error=error)
        return exports

    def _complete(
        self, responses: list[InferenceResponse | None], exports: dict[int, Export]
    ) -> list[InferenceResponse | None] | None:
        """If a download fails, it gives the responses that are to be laid out instead."""
        sent = {index: export for index, export in exports.items() if (each := responses[index]) and not each._error}
        for index, export in sent.items():
            if error := export.download(self._services.arena):
                responses[index] = InferenceResponse(error=error)
                return responses
        for export in sent.values():
            export.hand_over()
        return None

    def _make_room(self, responses: list[InferenceResponse | None], byte_length: int) -> list[InferenceResponse | None]:
        """If there is no room for all, the largest fails."""
        if refusal := self._lease.grow(byte_length):
            sizes = [size_of(each, wanted[0]) for each, wanted in zip(responses, self._wanted)]
            responses[sizes.index(max(sizes))] = InferenceResponse(error=refusal)
        return responses
