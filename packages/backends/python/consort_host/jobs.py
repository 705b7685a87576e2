from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable
from contextvars import ContextVar
from types import CoroutineType
from typing import Any

from triton_python_backend_utils import InferenceRequest, InferenceResponse
from triton_python_backend_utils._lazy import asyncio
from triton_python_backend_utils._model import failure
from triton_python_backend_utils._server import outside_execute

from . import lifetime, tracebacks
from .calls import Recipient
from .event_loop import EventLoop
from .job import Job
from .protocol import Wire
from .services import Services

_current: ContextVar[Job | None] = ContextVar("job", default=None)


class Jobs:
    """The jobs that wait or run. Each change to a table is one step under the GIL, and needs no lock."""

    def __init__(self, services: Services, loop: EventLoop) -> None:
        self.waiting: OrderedDict[int, Job] = OrderedDict()
        self._open = services.open_jobs
        self._services = services
        self._channel = services.channel
        self._loop = loop
        self._concurrency = 0
        # The loop itself holds its tasks only weakly.
        self._tasks: dict[asyncio.Task[None], Job] = {}
        self._channel.handlers.update(
            execute=self._on_execute, recall=self._on_recall, cancel=self._on_cancel, credit=self._on_credit
        )

    def serve(self, execute: Callable[[list[InferenceRequest]], Any], args: dict[str, str]) -> None:
        self._execute = execute
        self._services.model = (args["model_name"], int(args["model_version"]))
        self._instance_name = args["model_instance_name"]

    def run_on_loop(self, concurrency: int) -> None:
        """From now on jobs start by themselves, and `run_next` is not needed."""
        self._concurrency = concurrency
        self._loop.running().call_soon_threadsafe(self._fill_loop)

    def run_next(self) -> bytes | None:
        """Gives what `Job.finish` does."""
        job = self._take()
        if job is None:
            return None
        _current.set(job)
        try:
            returned = self._execute(job.start())
            if line := job.finish_plainly(returned):
                return line
            if isinstance(returned, CoroutineType):
                # A decorator has hidden that `execute` is async.
                returned = self._loop.wait_for(returned)
            responses = job.responses_from(returned)
        except BaseException as error:
            responses = self._fail(job, error)
        return job.finish(responses)

    def call(self, request: InferenceRequest, recipient: Recipient, streams: bool) -> None:
        """Calls a model on behalf of the job that this code is part of."""
        own = _current.get()
        if own and own.call(request, recipient, streams):
            return
        # A thread that the model started has no job, and a task can outlive its own.
        started = [job for job in self._open.copy().values() if job.has_started]
        for job in reversed(started):
            if job.call(request, recipient, streams, is_unowned=len(started) > 1):
                return
        raise outside_execute()

    def would_block_others(self) -> bool:
        """Whether this is the thread of a loop on which executions overlap. Triton lets a decoupled model block it."""
        if self._concurrency < 2 or self._services.is_decoupled:
            return False
        try:
            return asyncio.get_running_loop() is self._loop.running()
        except RuntimeError:
            return False

    def _fill_loop(self) -> None:
        while len(self._tasks) < self._concurrency and (job := self._take()):
            task = asyncio.ensure_future(self._run_async(job))
            self._tasks[task] = job
            task.add_done_callback(self._on_task_done)

    async def _run_async(self, job: Job) -> None:
        _current.set(job)
        try:
            responses = job.responses_from(await self._execute(job.start()))
        except BaseException as error:
            responses = self._fail(job, error)
        job.finish(responses)
        self._channel.flush()

    def _on_task_done(self, task: asyncio.Task[None]) -> None:
        job = self._tasks.pop(task)
        if task.cancelled():
            # The model cancelled every task of the loop before this one had begun.
            job.finish([failure("execute was cancelled by the model")] * job.size)
            self._channel.flush()
        elif error := task.exception():
            lifetime.exit_for(error)
        self._fill_loop()

    def _take(self) -> Job | None:
        try:
            return self.waiting.popitem(False)[1]
        except KeyError:
            return None

    def _fail(self, job: Job, error: BaseException) -> list[InferenceResponse]:
        if isinstance(error, (SystemExit, GeneratorExit)):
            raise error
        trace = tracebacks.in_full(error)
        self._channel.send("log", "error", trace)
        lead = f"Failed to process the request(s) for model '{self._instance_name}'"
        return [failure(f"{lead}, message: {tracebacks.summary(error)}\n\n{trace}")] * job.size

    def _on_execute(self, number: int, lease: list[int], requests: list[Wire]) -> None:
        self._open[number] = self.waiting[number] = Job(self._services, number, lease, requests)
        if self._concurrency:
            self._loop.running().call_soon_threadsafe(self._fill_loop)

    def _on_recall(self, number: int) -> None:
        if self.waiting.pop(number, None):
            del self._open[number]
            self._channel.send("skipped", number)

    def _on_cancel(self, number: int, index: int) -> None:
        if job := self._open.get(number):
            job.outbox.cancel(index)

    def _on_credit(self, credits: list[list[int]]) -> None:
        for number, index, count in credits:
            if job := self._open.get(number):
                job.outbox.streams[index].credit(count)
