"""A model's life, from import to `finalize`. All of it runs on the main thread, as does a synchronous `execute`."""

from __future__ import annotations

import inspect
import json
import sys
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from triton_python_backend_utils import _model, _server

from . import arena, channel, fresh, lifetime, tracebacks
from .channel import Channel
from .event_loop import EventLoop
from .frames import Wire
from .jobs import Jobs
from .link import Link
from .readiness import Readiness
from .services import Services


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
        self._channel.operations.update(
            hello=partial(self._enqueue, self._map_arena),
            open=partial(self._enqueue, self._open),
            start=partial(self._enqueue, self._initialize),
            close=partial(self._enqueue, self._finalize),
            ready=lambda number, _: self._channel.reply(number, value=True),
        )

    def run(self) -> None:
        while not self._is_finalized:
            self._channel.wait_until(self._has_work)
            while self._runs_jobs and self._jobs.waiting:
                self._jobs.run_next()
            if self._tasks:
                self._perform(*self._tasks.popleft())

    def _has_work(self) -> object:
        return (self._runs_jobs and self._jobs.waiting) or self._tasks

    def _enqueue(self, action: Callable[[Wire], object], number: int, args: Wire) -> None:
        self._tasks.append((number, partial(action, args)))

    def _perform(self, number: int, action: Callable[[], object]) -> None:
        try:
            self._channel.reply(number, value=action())
        except Exception as error:
            self._channel.log("error", tracebacks.in_full(error))
            self._channel.reply(number, error={"code": "INTERNAL", "message": tracebacks.summary(error)})

    def _map_arena(self, hello: Wire) -> None:
        self._services.arena = arena.Arena(hello["claimsOffset"])

    def _open(self, request: Wire) -> Wire:
        source = request["source"]
        self._args: dict[str, str] = source["args"]
        self._services.takes_gpu_tensors = source.get("takesGpuTensors", False)
        model_directory = Path(self._args["model_repository"])
        version_directory = model_directory / self._args["model_version"]
        self._link.version_directory = str(version_directory)
        fresh.skip_bytecode_in(model_directory)
        if "script" in source:
            self._class = _model.import_backend(Path(source["script"]))
        else:
            self._class = _model.import_class(Path(source["path"]), version_directory)
        self._is_async = inspect.iscoroutinefunction(self._class.execute)
        opened: Wire = {"isBlocking": not self._is_async, "reportsReadiness": hasattr(self._class, "is_ready")}
        if "config" in source and (amended := _model.complete_config(self._class, source["config"])) is not None:
            opened["amended"] = amended
        # An adapter that is given settings reads its model's file now, so that the file can complete the config.
        if "settings" in source and (file := self._class.open_file(Path(source["path"]), source["settings"])):
            opened["file"] = file
        return opened

    def _initialize(self, request: Wire) -> None:
        spec, services = request["spec"], self._services
        args = {"model_config": json.dumps(spec["json"], separators=(",", ":"), ensure_ascii=False), **self._args}
        services.is_decoupled = spec["decoupled"]
        services.is_iterative = spec.get("isIterative", False)
        services.input_names = [tensor["name"] for tensor in spec["inputs"] + spec.get("batchInputs", [])]
        services.output_names = [tensor["name"] for tensor in spec["outputs"]]
        if self._is_async:
            self._loop.offer()
        model = self._class()
        if hasattr(model, "initialize"):
            model.initialize(dict(args))
        self._model = model
        services.is_loading = False
        self._jobs.serve(model.execute, args)
        if self._is_async:
            # This thread has nothing else to do.
            self._channel.has_steady_reader = True
            self._jobs.run_on_loop(request["concurrency"])
        else:
            self._runs_jobs = True
        if hasattr(self._class, "is_ready"):
            Readiness(self._channel, self._loop, model.is_ready).start()

    def _finalize(self, _request: Wire) -> None:
        self._is_finalized = self._services.is_finalizing = True
        # The server takes back the loans of a process that has ended.
        self._services.upkeep.is_paused = True
        if hasattr(self._model, "finalize"):
            self._model.finalize()


def main() -> None:
    lifetime.bind_to_server((channel.FD, arena.FD))
    try:
        Host().run()
    except BaseException as error:
        lifetime.exit_for(error)
