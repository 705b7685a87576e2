"""A model's life, from import to `finalize`. All of it runs on the main thread, as does a synchronous `execute`."""

from __future__ import annotations

import inspect
import sys
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from triton_python_backend_utils import _model, _server

from . import channel, fresh, lifetime, region, tracebacks
from .channel import Channel
from .event_loop import EventLoop
from .jobs import Jobs
from .line import run_line
from .link import Link
from .protocol import Wire
from .readiness import Readiness
from .services import Services
from .shelf import Shelf


class Host:
    def __init__(self) -> None:
        self._channel = Channel()
        self._loop = EventLoop()
        self._services = Services(self._channel)
        self._jobs = Jobs(self._services, self._loop)
        self._link = Link(self._services, self._jobs)
        self._tasks: deque[tuple[int, Callable[[], object]]] = deque()
        self._model: Any = None
        self._runs_jobs = False
        self._is_finalized = False
        _server.install(self._link)
        # On Triton this is the compiled half of the module, and some models import it by name.
        sys.modules["c_python_backend_utils"] = sys.modules["triton_python_backend_utils"]
        self._channel.handlers.update(
            open=partial(self._line_up, self._open),
            initialize=partial(self._line_up, self._initialize),
            finalize=partial(self._line_up, self._finalize),
            ready=lambda task: self._channel.send("done", task, True),
        )

    def run(self) -> None:
        while not self._is_finalized:
            self._channel.wait_until(self._has_work)
            if self._has_job():
                run_line(self._jobs, self._channel, self._shelf)
            elif self._tasks:
                self._perform(*self._tasks.popleft())

    def _has_job(self) -> object:
        return self._runs_jobs and self._jobs.waiting

    def _has_work(self) -> object:
        return self._has_job() or self._tasks

    def _line_up(self, action: Callable[..., object], task: int, *fields: object) -> None:
        self._tasks.append((task, partial(action, *fields)))

    def _perform(self, task: int, action: Callable[[], object]) -> None:
        try:
            self._channel.send("done", task, action())
        except Exception as error:
            self._channel.send("log", "error", tracebacks.in_full(error))
            self._channel.send("failed", task, tracebacks.summary(error))

    def _open(self, where: Wire) -> Wire:
        path, model_directory = Path(where["path"]), Path(where["model_directory"])
        version_directory = model_directory / path.relative_to(model_directory).parts[0]
        self._link.version_directory = str(version_directory)
        fresh.skip_bytecode_in(model_directory)
        self._class = _model.import_class(path, version_directory)
        self._is_async = inspect.iscoroutinefunction(self._class.execute)
        return {
            "config": None if where["config"] is None else _model.complete_config(self._class, where["config"]),
            "is_async": self._is_async,
            "has_is_ready": hasattr(self._class, "is_ready"),
        }

    def _initialize(
        self, args: dict[str, str], concurrency: int, is_decoupled: bool, region_bytes: int = 0, shelf_bytes: int = 0
    ) -> None:
        region.front.open(region.FD, region_bytes)
        self._shelf = Shelf(shelf_bytes)
        self._services.is_decoupled = is_decoupled
        if self._is_async:
            self._loop.offer()
        model = self._class()
        if hasattr(model, "initialize"):
            model.initialize(dict(args))
        self._model = model
        self._jobs.serve(model.execute, args)
        if self._is_async:
            # This thread has nothing else to do.
            self._channel.has_steady_reader = True
            self._jobs.run_on_loop(concurrency)
        else:
            self._runs_jobs = True
        if hasattr(self._class, "is_ready"):
            Readiness(self._channel, self._loop, model.is_ready).start()

    def _finalize(self) -> None:
        self._is_finalized = True
        if hasattr(self._model, "finalize"):
            self._model.finalize()


def main() -> None:
    lifetime.bind_to_server((channel.FD, channel.WRITE_FD, region.FD))
    try:
        Host().run()
    except BaseException as error:
        lifetime.exit_for(error)
