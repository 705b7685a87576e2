from __future__ import annotations

from collections import deque
from collections.abc import Callable
from contextvars import ContextVar
from types import CoroutineType
from typing import Any

from triton_python_backend_utils import InferenceRequest, InferenceResponse, TritonError
from triton_python_backend_utils._lazy import asyncio
from triton_python_backend_utils._model import failure, responses_from
from triton_python_backend_utils._server import outside_execute

from . import lifetime, tracebacks
from .calls import Calls, Recipient
from .event_loop import EventLoop
from .frames import CANCEL, CREDIT, RUN, Wire, Words
from .job import Job
from .protocol import BatchError
from .services import Services

_current: ContextVar[Job | None] = ContextVar("job", default=None)


class Jobs:
    """The jobs that wait or run. Each change to a table is one step under the GIL, and needs no lock."""

    def __init__(self, services: Services, loop: EventLoop) -> None:
        self.waiting: deque[Job] = deque()
        self._calls = Calls(services)
        self._open = services.open_jobs
        self._services = services
        self._channel = services.channel
        self._loop = loop
        self._concurrency = 0
        # The loop itself holds its tasks only weakly.
        self._tasks: dict[asyncio.Task[None], Job] = {}
        self._channel.handlers.update({RUN: self._on_run, CANCEL: self._on_cancel, CREDIT: self._on_credit})

    def serve(self, execute: Callable[[list[InferenceRequest]], Any], args: dict[str, str]) -> None:
        self._execute = execute
        self._services.model = (args["model_name"], int(args["model_version"]))
        self._instance_name = args["model_instance_name"]

    def run_on_loop(self, concurrency: int) -> None:
        """From now on jobs start by themselves, and `run_next` is not needed."""
        self._concurrency = concurrency
        self._services.upkeep.run_soon = self._loop.running().call_soon_threadsafe
        self._loop.running().call_soon_threadsafe(self._fill_loop)

    def run_next(self) -> None:
        upkeep = self._services.upkeep
        upkeep.is_paused = True
        self._run(self.waiting.popleft())
        upkeep.is_paused = False
        if upkeep.is_due:
            upkeep.run()

    def _claim(self, job: Job) -> bool:
        """False if the job has been recalled."""
        services = self._services
        if services.loans.dropped:
            services.loans.exit_if_lost_tensor_is_kept()
        return services.arena.start(job.claim)

    def _run(self, job: Job) -> None:
        if not self._claim(job):
            return job.skip()
        _current.set(job)
        try:
            requests = job.start()
            returned = self._execute(requests) if requests else None
            if isinstance(returned, CoroutineType):
                # A decorator has hidden that `execute` is async.
                returned = self._loop.wait_for(returned)
            responses = responses_from(returned, job.size, self._services.is_decoupled)
        except BaseException as error:
            responses = self._fail(job, error)
        job.finish(responses)

    def call(self, request: InferenceRequest, recipient: Recipient, extras: Wire) -> None:
        """Calls a model on behalf of the job that this code is part of, if there is one."""
        own = _current.get()
        if own and own.call(self._calls, request, recipient, extras):
            return
        # A thread that the model started has no job, and a task can outlive its own.
        started = [job for job in self._open.copy().values() if job.has_started]
        for job in reversed(started):
            if job.call(self._calls, request, recipient, {**extras, "isUnowned": len(started) > 1}):
                return
        if self._services.is_loading or self._services.is_finalizing:
            raise outside_execute()
        self._calls.send_without_job(request, recipient, extras)

    def would_block_others(self) -> bool:
        """Whether this is the thread of a loop on which executions overlap. Triton lets a decoupled model block it."""
        if self._concurrency < 2 or self._services.is_decoupled:
            return False
        try:
            return asyncio.get_running_loop() is self._loop.running()
        except RuntimeError:
            return False

    def _fill_loop(self) -> None:
        while len(self._tasks) < self._concurrency and self.waiting:
            job = self.waiting.popleft()
            if not self._claim(job):
                job.skip()
                continue
            task = asyncio.ensure_future(self._run_async(job))
            self._tasks[task] = job
            task.add_done_callback(self._on_task_done)

    async def _run_async(self, job: Job) -> None:
        _current.set(job)
        try:
            requests = job.start()
            returned = await self._execute(requests) if requests else None
            responses = responses_from(returned, job.size, self._services.is_decoupled)
        except BaseException as error:
            responses = self._fail(job, error)
        job.finish(responses)

    def _on_task_done(self, task: asyncio.Task[None]) -> None:
        job = self._tasks.pop(task)
        if task.cancelled():
            # The model cancelled every task of the loop before this one had begun. Its loans are released unread.
            job.accept_loans()
            job.finish([failure("execute was cancelled by the model")] * job.size)
        elif error := task.exception():
            lifetime.exit_for(error)
        self._fill_loop()

    def _fail(self, job: Job, error: BaseException) -> list[InferenceResponse]:
        if isinstance(error, (SystemExit, GeneratorExit)):
            raise error
        trace = tracebacks.in_full(error)
        self._channel.log("error", trace)
        lead = f"Failed to process the request(s) for model '{self._instance_name}'"
        message = f"{lead}, message: {tracebacks.summary(error)}\n\n{trace}"
        return [InferenceResponse(error=BatchError(message) if job.size > 1 else TritonError(message))] * job.size

    def _on_run(self, words: Words, options: list[Wire | None] | None) -> None:
        job = self._open[words[0]] = Job(self._services, words, options)
        self.waiting.append(job)
        if self._concurrency:
            self._loop.running().call_soon_threadsafe(self._fill_loop)

    def _on_cancel(self, words: Words, _detail: None) -> None:
        number, index = words
        if job := self._open.get(number):
            job.outbox.cancel(index)

    def _on_credit(self, words: Words, _detail: None) -> None:
        number, index, count = words
        if job := self._open.get(number):
            job.outbox.streams[index].credit(count)
