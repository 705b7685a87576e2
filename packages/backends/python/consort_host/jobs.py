from __future__ import annotations

import asyncio
from collections import OrderedDict
from collections.abc import Callable
from contextvars import ContextVar
from types import CoroutineType
from typing import Any

from triton_python_backend_utils import InferenceRequest, InferenceResponse
from triton_python_backend_utils._model import failure, responses_from
from triton_python_backend_utils._server import outside_execute

from . import lifetime, tracebacks
from .calls import Calls
from .channel import Channel
from .event_loop import EventLoop
from .job import Job
from .protocol import Wire

_current: ContextVar[Job | None] = ContextVar("job", default=None)


class Jobs:
    """The jobs that wait or run. Each change to a table is one step under the GIL, and needs no lock."""

    def __init__(self, channel: Channel, loop: EventLoop) -> None:
        self.waiting: OrderedDict[int, Job] = OrderedDict()
        self._open: dict[int, Job] = {}
        self._running: dict[int, Job] = {}
        self._channel = channel
        self._calls = Calls(channel)
        self._loop = loop
        self._concurrency = 0
        # The loop itself holds its tasks only weakly.
        self._tasks: dict[asyncio.Task[None], Job] = {}
        channel.handlers.update(execute=self._on_execute, recall=self._on_recall, cancel=self._on_cancel)

    def serve(self, execute: Callable[[list[InferenceRequest]], Any], args: dict[str, str]) -> None:
        self._execute = execute
        self._model = (args["model_name"], int(args["model_version"]))
        self._instance_name = args["model_instance_name"]

    def run_on_loop(self, concurrency: int) -> None:
        """From now on jobs start by themselves, and `run_next` is not needed."""
        self._concurrency = concurrency
        self._loop.running().call_soon_threadsafe(self._fill_loop)

    def run_next(self) -> None:
        job = self._take()
        if job is None:
            return
        _current.set(job)
        try:
            returned = self._execute(job.start(self._model))
            if isinstance(returned, CoroutineType):
                # A decorator has hidden that `execute` is async.
                returned = self._loop.wait_for(returned)
            responses = responses_from(returned, job.size)
        except BaseException as error:
            responses = self._fail(job, error)
        self._finish(job, responses)

    def call(self, request: InferenceRequest, deliver: Callable[[InferenceResponse], None]) -> None:
        """Calls a model on behalf of the job that this code is part of."""
        own = _current.get()
        if own and own.call(request, deliver):
            return
        # A thread that the model started has no job, and a task can outlive its own.
        running = self._running.copy()
        for job in reversed(running.values()):
            if job.call(request, deliver, is_unowned=len(running) > 1):
                return
        raise outside_execute()

    def would_block_others(self) -> bool:
        """Whether this is the thread of a loop on which executions overlap."""
        if self._concurrency < 2:
            return False
        try:
            return asyncio.get_running_loop() is self._loop.running()
        except RuntimeError:
            return False

    def _fill_loop(self) -> None:
        while len(self._running) < self._concurrency and (job := self._take()):
            task = asyncio.ensure_future(self._run_async(job))
            self._tasks[task] = job
            task.add_done_callback(self._on_task_done)

    async def _run_async(self, job: Job) -> None:
        _current.set(job)
        try:
            responses = responses_from(await self._execute(job.start(self._model)), job.size)
        except BaseException as error:
            responses = self._fail(job, error)
        self._finish(job, responses)

    def _on_task_done(self, task: asyncio.Task[None]) -> None:
        job = self._tasks.pop(task)
        if task.cancelled():
            # The model cancelled every task of the loop before this one had begun.
            self._finish(job, [failure("execute was cancelled by the model")] * job.size)
        elif error := task.exception():
            lifetime.exit_for(error)
        self._fill_loop()

    def _take(self) -> Job | None:
        try:
            number, job = self.waiting.popitem(last=False)
        except KeyError:
            return None
        self._running[number] = job
        return job

    def _fail(self, job: Job, error: BaseException) -> list[InferenceResponse]:
        if isinstance(error, (SystemExit, GeneratorExit)):
            raise error
        trace = tracebacks.in_full(error)
        self._channel.send("log", "error", trace)
        lead = f"Failed to process the request(s) for model '{self._instance_name}'"
        return [failure(f"{lead}, message: {tracebacks.summary(error)}\n\n{trace}")] * job.size

    def _finish(self, job: Job, responses: list[InferenceResponse]) -> None:
        job.finish(responses)
        del self._running[job.number], self._open[job.number]

    def _on_execute(self, number: int, lease: list[int], requests: list[Wire]) -> None:
        self._open[number] = self.waiting[number] = Job(self._channel, self._calls, number, lease, requests)
        if self._concurrency:
            self._loop.running().call_soon_threadsafe(self._fill_loop)

    def _on_recall(self, number: int) -> None:
        if self.waiting.pop(number, None):
            del self._open[number]
            self._channel.send("skipped", number)

    def _on_cancel(self, number: int, index: int) -> None:
        if job := self._open.get(number):
            job.cancelled.add(index)
