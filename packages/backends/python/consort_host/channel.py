"""
The control channel. No thread is set aside to read it: whichever is waiting for a message reads, and dispatches all
that arrives, while other waiters sleep. So a synchronous model gets its jobs and answers with no change of thread.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Callable

from triton_python_backend_utils import TritonModelException

from . import lifetime, portable
from .codec import decode, encode

FD = 3
# On Windows a read of a pipe holds up a write to it, so each way has its own.
WRITE_FD = int(os.environ.get("CONSORT_WRITE_FD", FD))


class Channel:
    def __init__(self) -> None:
        self._poll, self._read = portable.reader_of(FD)
        self.handlers: dict[str, Callable[..., None]] = {"echo": lambda: None}
        """By kind of message. They run on whichever thread is reading, and must not wait for another message."""
        self.has_steady_reader = False
        """Whether some thread reads even when it waits for nothing."""
        self.preface: Callable[[], tuple[object, ...] | None] | None = None
        """May give a message to go ahead of whatever is being sent."""
        self.is_fork = False
        portable.after_fork(lambda: setattr(self, "is_fork", True))

        # Reentrant, because a model may log from a signal handler or a finalizer.
        self._sending = threading.RLock()
        self._deferred = b""

        self._turn = threading.Lock()
        self._is_reading = False
        # What each waits for, by the lock that it sleeps on. Only those whose wait is over are woken.
        self._sleepers: dict[threading.Lock, Callable[[], object]] = {}
        self._partial_line: list[bytes] = []

    def send(self, *message: object) -> None:
        self.send_line(encode(message))

    def send_line(self, line: bytes) -> None:
        with self._sending:
            data, self._deferred = self._deferred + line, b""
            if self.preface and (first := self.preface()):
                data = encode(first) + data
            try:
                while data:
                    data = data[os.write(WRITE_FD, data) :]
            except ConnectionError:
                lifetime.abandon()

    def defer_line(self, line: bytes) -> None:
        """Sends it with the next message, or before the next wait."""
        with self._sending:
            self._deferred += line

    def flush(self) -> None:
        if self._deferred or self.preface:
            self.send_line(b"")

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
        self.send("echo")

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
            data = self._read()
        except ConnectionError:
            data = b""
        if not data:
            lifetime.abandon()
        lines, newline, rest = data.rpartition(b"\n")
        if not newline:
            self._partial_line.append(rest)
            return
        messages = decode(b"".join((*self._partial_line, lines)))
        self._partial_line = [rest]
        for message in messages:
            self.handlers[message.pop(0)](*message)
