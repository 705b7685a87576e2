from __future__ import annotations

import threading
import time
from functools import partial

from triton_python_backend_utils import InferenceResponse, ResponseSender, TritonError
from triton_python_backend_utils._cuda import GPUS
from triton_python_backend_utils._model import dropped
from triton_python_backend_utils._sender import closed
from triton_python_backend_utils._waking import Wake

from . import protocol
from .frames import EMPTY, FINAL, ITEM, Words, encode, to_json
from .gpu_outputs import Export
from .lease import Lease, size_of
from .services import Services
from .stream import Stream

Wanted = tuple[dict[str, int], Words, Words]
"""What a request asks for: the index of each output by its name, its window in items and bytes, and its GPU outputs."""


class Outbox:
    """What a job's response senders write to. It lasts until `execute` has ended, and every stream with it."""

    def __init__(self, services: Services, job: int, lease: Lease, wanted: list[Wanted], has_ended: bool) -> None:
        self.is_decoupled = services.is_decoupled
        self.writing = threading.Lock()
        """Held from reserving space until the message is sent, and for every change to which streams are open."""
        self.has_ended = has_ended
        self.streams: dict[int, Stream] = {}
        self._services = services
        self._channel = services.channel
        self._job = job
        self._lease = lease
        self._wanted = wanted
        self._cancelled: set[int] = set()
        self._is_executing = not has_ended

    def is_cancelled(self, index: int) -> bool:
        self._channel.poll()
        return index in self._cancelled

    def cancel(self, index: int) -> None:
        self._cancelled.add(index)
        if stream := self.streams.get(index):
            stream.cancel()
            if stream.rescheduled_id is not None:
                # The model may never see the request again. This thread must not wait for `writing`.
                self._services.reaper.run_soon(partial(self._on_drop, index))

    def send(self, index: int, response: InferenceResponse | None, is_final: bool) -> None:
        self._channel.refuse_fork("A response sender")
        self._services.reaper.quiet_ticks = 0
        with self.writing:
            stream = self.streams.get(index) or self._open(index)
            if not stream.is_open:
                return
            if response is not None and stream.is_wanted:
                self._write(index, stream, response, is_final)
            elif is_final:
                self._end(index, None)
        if self._services.loans.unused:
            self._services.loans.release_unused()
        if response is not None and response._error:
            self._services.upkeep.note_failure()

    def has_room(self, index: int) -> bool:
        return self.streams[index].has_room()

    def wait_for_room(self, index: int) -> None:
        stream = self.streams[index]
        if stream.has_room():
            return
        thread = threading.get_ident()
        stream.paused_threads.add(thread)
        since = time.monotonic()
        try:
            self._channel.wait_until(stream.has_room)
        finally:
            stream.paused_threads.discard(thread)
        self._services.note_pause(time.monotonic() - since)

    def when_room(self, index: int, wake: Wake) -> None:
        stream = self.streams[index]
        stream.waiters.add(wake, stream.has_room)
        self._channel.read_steadily()

    def leave_to(self, sender: ResponseSender, index: int) -> None:
        """`execute` has not answered this request. Takes `writing`, as do `give_up` and `end_execution`."""
        stream = self.streams.get(index) or self._open(index)
        if stream.is_open and not stream.on_drop:
            stream.on_drop = partial(self._on_drop, index)
            self._services.reaper.watch(sender, stream.on_drop)

    def reschedule(self, sender: ResponseSender, index: int, correlation_id: int | str) -> None:
        """Keeps the sender for the request's next iteration. Takes `writing`, as does `stop_rescheduling`."""
        self.leave_to(sender, index)
        stream = self.streams[index]
        if not stream.is_open:
            return
        stream.rescheduled_id = correlation_id
        self._services.rescheduled.keep(correlation_id, self, sender)
        # A filler and a warm-up have no id, and do not come again.
        if not stream.is_wanted or not correlation_id:
            self.cancel(index)

    def stop_rescheduling(self, index: int) -> None:
        stream = self.streams[index]
        if stream.rescheduled_id is not None:
            self._services.rescheduled.forget(stream.rescheduled_id, self, index)
            stream.rescheduled_id = None

    def give_up(self, index: int, error: TritonError) -> None:
        """To whoever goes on sending, it looks like a cancellation."""
        if self.streams[index].is_open:
            self.cancel(index)
            self._end(index, error)

    def end_execution(self) -> None:
        """The job ends with it, or else with its last stream."""
        self._is_executing = False
        if not self.streams or not any(stream.is_open for stream in self.streams.values()):
            self.has_ended = True
            del self._services.open_jobs[self._job]

    def _open(self, index: int) -> Stream:
        if not self._is_executing:
            raise closed()
        items, byte_length = self._wanted[index][1]
        stream = self.streams[index] = Stream(items, byte_length, self._services.is_iterative)
        if index in self._cancelled:
            stream.cancel()
        return stream

    def _write(self, index: int, stream: Stream, response: InferenceResponse, is_final: bool) -> None:
        indices, _, gpu_outputs = self._wanted[index]
        tensors, head = [] if response._error else response._tensors, [self._job, index, FINAL if is_final else 0]
        export = Export.of(self._services.loans, tensors, indices, gpu_outputs) if GPUS else None
        words = self._lease.write_export(export, indices, head) if export else self._lease.write(tensors, indices, head)
        if isinstance(words, TritonError):
            return self.give_up(index, words)
        detail = protocol.response_detail(response, export)
        stream.debit(size_of(response, indices))
        self._channel.send(encode(ITEM, words, to_json(detail) if detail else b""))
        if is_final:
            self._close(index)

    def _on_drop(self, index: int) -> None:
        with self.writing:
            if self.streams[index].is_open:
                self._end(index, None if index in self._cancelled else dropped(self.is_decoupled))

    def _end(self, index: int, error: TritonError | None) -> None:
        detail = to_json({"error": protocol.wire_failure(error)}) if error else b""
        self._channel.send(encode(ITEM, (self._job, index, FINAL if error else FINAL | EMPTY, 0), detail))
        self._close(index)
        if error:
            self._services.upkeep.note_failure()

    def _close(self, index: int) -> None:
        stream = self.streams[index]
        stream.is_open = False
        self.stop_rescheduling(index)
        stream.waiters.wake()
        if stream.paused_threads:
            self._channel.rouse()
        if stream.on_drop:
            self._services.reaper.forget(stream.on_drop)
            stream.on_drop = None
        if not self._is_executing:
            self.end_execution()
