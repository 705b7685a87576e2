"""The process ends when the server says so or is gone, and so does whatever the model has started."""

from __future__ import annotations

import ctypes
import faulthandler
import os
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

_PR_SET_PDEATHSIG = 1
# A terminal or a supervisor sends these to the whole group, and the server needs its models while it drains.
_SHUTDOWN_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def bind_to_server(private_fds: tuple[int, ...]) -> None:
    faulthandler.enable()
    for fd in private_fds:
        os.set_inheritable(fd, False)
    lifeline = os.dup(0)
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    _watch(lifeline)
    _end_group_with(lifeline)
    if sys.platform == "linux":
        # The watching thread cannot run while a model is stuck in C code that holds the GIL.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))

    # Unlike SIG_IGN, a handler does not pass to the programs that a model runs.
    for number in _SHUTDOWN_SIGNALS:
        signal.signal(number, _ignore)
    _bind_forks(lifeline, private_fds)


def _bind_forks(lifeline: int, private_fds: tuple[int, ...]) -> None:
    def unblock() -> None:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _SHUTDOWN_SIGNALS)

    def in_child() -> None:
        # Replaced by something silent and not closed, because our code in the child still knows their numbers.
        for fd in private_fds:
            os.dup2(lifeline, fd, inheritable=False)
        for number in _SHUTDOWN_SIGNALS:
            if signal.getsignal(number) is _ignore:
                signal.signal(number, signal.SIG_DFL)
        _watch(lifeline)
        unblock()

    # Signals are held back over a fork, or a child that is terminated at once would still ignore it.
    os.register_at_fork(
        before=lambda: signal.pthread_sigmask(signal.SIG_BLOCK, _SHUTDOWN_SIGNALS),
        after_in_parent=unblock,
        after_in_child=in_child,
    )


def start_thread(name: str, work: Callable[[], object]) -> None:
    """The host cannot do without any of its threads, so one that raises takes the process with it."""

    def run() -> None:
        try:
            work()
        except BaseException as error:
            exit_for(error)

    threading.Thread(target=run, name=name, daemon=True).start()


def exit_for(error: BaseException) -> NoReturn:
    """Exits as Python would, but from any thread, and without waiting for threads that the model started."""
    if not isinstance(error, SystemExit):
        traceback.print_exception(type(error), error, error.__traceback__)
    elif error.code is None or isinstance(error.code, int):
        os._exit((error.code or 0) & 0xFF)
    else:
        print(error.code, file=sys.stderr)
    os._exit(1)


def abandon() -> NoReturn:
    """The server is gone."""
    os._exit(0)


def _end_group_with(lifeline: int) -> None:
    """Leaves a shell in this process group that kills all of it, however this process or the server has ended."""
    if os.getpgrp() != os.getpid():
        return
    watcher = "trap '' INT TERM; exec 3<&0; (read line <&3; kill -KILL 0) &"
    with suppress(OSError):
        subprocess.run(
            ["/bin/sh", "-c", watcher],
            check=False,
            stdin=lifeline,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )


def _watch(lifeline: int) -> None:
    def watch() -> None:
        with suppress(ConnectionError):
            os.read(lifeline, 1)
        abandon()

    start_thread("consort-lifeline", watch)


def _ignore(_number: int, _frame: object) -> None:
    pass
