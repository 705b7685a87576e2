"""
The worker's socket. No thread is set aside to read it: whichever is waiting for a message reads, and dispatches all
that arrives, while other waiters sleep. So a synchronous model gets its jobs and answers with no change of thread.
"""

from __future__ import annotations

import itertools
import os
import select
import threading
from collections.abc import Callable
from typing import Any

from triton_python_backend_utils import TritonModelException

from . import lifetime
from .frames import REPLY, REQUEST, FrameReader, Wire, Words, encode, to_json
from .protocol import read_failure

FD = 3
_READ_BYTES = 1 << 16


class RequestError(Exception):
    """The server has refused a request."""

    def __init__(self, wire: Wire) -> None:
        self.error = read_failure(wire)


def notification(operation: str, **args: object) -> bytes:
    return encode(REQUEST, (0,), to_json((operation, args)))


class Channel:
    def __init__(self) -> None:
        poller = select.poll()
        poller.register(FD, select.POLLIN)
        self._poll = poller.poll
        self.handlers: dict[int, Callable[[Words, Any], None]] = {REQUEST: self._on_request, REPLY: self._on_reply}
        """By kind of frame. They run on whichever thread is reading, and must not wait for another frame."""
        self.operations: dict[str, Callable[[int, Wire], None]] = {}
        """The same for the server's requests, by name. Each gets the number to `reply` to."""
        self.has_steady_reader = False
        """Whether some thread reads even when it waits for nothing."""
        self.preface: Callable[[], bytes] | None = None
        """May give a frame to go ahead of whatever is being sent."""
        self.is_fork = False
        os.register_at_fork(after_in_child=lambda: setattr(self, "is_fork", True))
        self._numbers = itertools.count(1)
        self._replies: dict[int, Wire | None] = {}

        # Reentrant, because a model may log from a signal handler or a finalizer.
        self._sending = threading.RLock()
        self._deferred = b""

        self._turn = threading.Lock()
        self._is_reading = False
        # What each waits for, by the lock that it sleeps on. Only those whose wait is over are woken.
        self._sleepers: dict[threading.Lock, Callable[[], object]] = {}
        self._reader = FrameReader()

    def request(self, operation: str, **args: object) -> Any:
        """Waits for the reply, and gives its value or raises RequestError."""
        number = next(self._numbers)
        self._replies[number] = None
        self.send(encode(REQUEST, (number,), to_json((operation, args))))
        self.wait_until(lambda: self._replies.get(number) is not None)
        reply: Any = self._replies.pop(number)
        if "error" in reply:
            raise RequestError(reply["error"])
        return reply.get("value")

    def notify(self, operation: str, **args: object) -> None:
        self.send(notification(operation, **args))

    def reply(self, number: int, **outcome: object) -> None:
        if number:
            self.send(encode(REPLY, (number,), to_json(outcome)))

    def log(self, level: str, message: str) -> None:
        self.notify("log", level=level, message=message)

    def send(self, frame: bytes) -> None:
        with self._sending:
            data, self._deferred = self._deferred + frame, b""
            if self.preface:
                data = self.preface() + data
            try:
                while data:
                    data = data[os.write(FD, data) :]
            except ConnectionError:
                lifetime.abandon()

    def defer(self, frame: bytes) -> None:
        """Sends it with the next one, or before the next wait."""
        with self._sending:
            self._deferred += frame

    def flush(self) -> None:
        if self._deferred or self.preface:
            self.send(b"")

    def wait_until(self, is_done: Callable[[], object]) -> None:
        """If anything but a handler makes `is_done` true, it must call `rouse`."""
        try:
            while not is_done():
                self._read_or_sleep(is_done)
        finally:
            if self._sleepers:
                self._pass_turn()

    def poll(self) -> None:
        """Dispatches what has arrived, unless another thread is doing so."""
        if self.is_fork:
            return
        with self._turn:
            if self._is_reading or not self._poll(0):
                return
            self._is_reading = True
        try:
            self._receive()
            while self._poll(0):
                self._receive()
        finally:
            self._end_turn()
            self._pass_turn()

    def rouse(self) -> None:
        """Has every waiter look again, by way of the server, since one of them may be waiting for a message."""
        self.send(encode(REQUEST, (next(self._numbers),), to_json(("ping", {}))))

    def refuse_fork(self, feature: str) -> None:
        if self.is_fork:
            raise TritonModelException(f"{feature} is not supported in a process that the model forked")

    def read_steadily(self) -> None:
        """For messages that nobody blocks on. From now on, most messages cost a change of thread."""
        with self._turn:
            if self.has_steady_reader:
                return
            self.has_steady_reader = True
        lifetime.start_thread("consort-reader", lambda: self.wait_until(lambda: False))

    def _read_or_sleep(self, is_done: Callable[[], object]) -> None:
        alarm = None
        with self._turn:
            if is_done():
                return
            if self._is_reading:
                alarm = threading.Lock()
                alarm.acquire()
                self._sleepers[alarm] = is_done
            self._is_reading = True
        if alarm:
            try:
                alarm.acquire()
            finally:
                with self._turn:
                    self._sleepers.pop(alarm, None)
            return
        try:
            self.flush()
            # A thread asleep in `read` would also be woken, for nothing, whenever the server reads from it.
            self._poll()
            self._receive()
        finally:
            self._end_turn()

    def _end_turn(self) -> None:
        with self._turn:
            self._is_reading = False
            if self._sleepers:
                for alarm in [alarm for alarm, is_done in self._sleepers.items() if is_done()]:
                    del self._sleepers[alarm]
                    alarm.release()

    def _pass_turn(self) -> None:
        """For a thread that will not read again."""
        with self._turn:
            if self._sleepers and not self._is_reading:
                self._sleepers.popitem()[0].release()

    def _receive(self) -> None:
        try:
            data = os.read(FD, _READ_BYTES)
        except ConnectionError:
            data = b""
        if not data:
            lifetime.abandon()
        for kind, words, detail in self._reader.push(data):
            self.handlers[kind](words, detail)

    def _on_request(self, words: Words, detail: tuple[str, Wire]) -> None:
        if operation := self.operations.get(detail[0]):
            operation(words[0], detail[1])
        else:
            self.reply(words[0], error={"code": "INTERNAL", "message": f"there is no operation '{detail[0]}'"})

    def _on_reply(self, words: Words, detail: Wire) -> None:
        # Nobody waits for the reply to a ping.
        if words[0] in self._replies:
            self._replies[words[0]] = detail
