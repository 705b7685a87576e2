"""The blocks of the server's GPU arenas that this process holds."""

from __future__ import annotations

import base64
import gc
import os
import threading
import weakref
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from triton_python_backend_utils import TritonError
from triton_python_backend_utils._cuda import OUT_OF_MEMORY, CudaError, Gpu

from .channel import Channel, RequestError, notification
from .frames import Wire
from .reaper import Reaper
from .upkeep import Upkeep

if TYPE_CHECKING:
    from .job import Job

Location = tuple[int, int]
"""The number of a GPU arena, and an offset in it."""

TRANSFER_ERRORS = (CudaError, RequestError, MemoryError)


class GpuArena:
    """Mapped until the server has lost it and no tensor refers to it."""

    def __init__(self, loans: Loans, gpu: Gpu, address: int) -> None:
        self._loans = loans
        self.gpu = gpu
        self.address = address

    def __del__(self) -> None:
        self._loans.unused_arenas.append((self.gpu, self.address))
        self._loans.upkeep.request()


class Loan:
    """It is released when the last reference to it dies, which can happen on any thread and inside any lock."""

    __slots__ = ("_arena", "_loans", "location")

    def __init__(self, loans: Loans, location: Location) -> None:
        self._loans: Loans | None = loans
        self._arena: GpuArena | None = None
        self.location = location
        loans.held.add(id(self))

    def open(self) -> tuple[Gpu, int]:
        """Gives its GPU and its address."""
        assert self._loans
        arena = self._arena = self._loans.arena(self.location[0])
        return arena.gpu, arena.address + self.location[1]

    def hand_over(self) -> None:
        """For a block that is being reported to the server, which ends the loan."""
        assert self._loans
        self._loans.held.discard(id(self))
        self._loans = None

    def __del__(self) -> None:
        if loans := self._loans:
            loans.held.discard(id(self))
            loans.unused.append((self._arena.gpu if self._arena else None, self.location))
            loans.upkeep.request()


class Loans:
    def __init__(self, channel: Channel, reaper: Reaper, upkeep: Upkeep, open_jobs: dict[int, Job]) -> None:
        self.upkeep = upkeep
        self.held: set[int] = set()
        self.unused: deque[tuple[Gpu | None, Location]] = deque()
        self.unused_arenas: deque[tuple[Gpu, int]] = deque()
        self.dropped: list[tuple[weakref.ref[GpuArena], list[int]]] = []
        """The arenas that were open when they were lost, each with the jobs that had started by then."""
        self._open_jobs = open_jobs
        self._channel = channel
        self._reaper = reaper
        self._arenas: dict[int, GpuArena] = {}
        self._lost: set[int] = set()
        self._opening = threading.Lock()
        self._releasing = threading.RLock()
        self._server_numbering = _numbering()
        reaper.collect_for(self.held)
        upkeep.tasks += (self._release_or_exit, self._close_unused_arenas)
        channel.operations["dropMemory"] = self._drop_arena

    def accept(self, locations: Iterable[Location]) -> list[Loan]:
        loans = [Loan(self, location) for location in locations]
        if loans:
            self._reaper.start()
        return loans

    def borrow(self, gpu: int, byte_lengths: Sequence[int]) -> list[Loan] | None:
        """None if the tensors are to be in host memory."""
        if _numbering() != self._server_numbering:
            # The model has renumbered the GPUs, so the server would lend memory on another one.
            return None
        self.release_unused()
        lent = self._channel.request("borrow", gpu=gpu, byteLengths=byte_lengths)
        return None if lent is None else self.accept((lent["memory"], offset) for offset in lent["offsets"])

    def arena(self, memory: int) -> GpuArena:
        with self._opening:
            arena = self._arenas.get(memory)
            if arena is None:
                described = self._channel.request("describeMemory", memory=memory)
                gpu = Gpu.numbered(described["gpu"])
                self._reaper.start()
                arena = GpuArena(self, gpu, gpu.open_memory(base64.b64decode(described["handle"])))
                self._arenas[memory] = arena
                if memory in self._lost:
                    self._arenas.pop(memory, None)
            return arena

    def release(self, locations: Iterable[Location]) -> None:
        """For blocks that no kernel can be using."""
        by_arena: dict[int, list[int]] = {}
        for memory, offset in locations:
            by_arena.setdefault(memory, []).append(offset)
        for memory, offsets in by_arena.items():
            self._channel.notify("release", memory=memory, offsets=offsets)

    def release_unused(self) -> bool:
        """A framework drops a tensor as soon as its kernels are queued, so this waits for them. False if it cannot."""
        with self._releasing:
            unused = [self.unused.popleft() for _ in range(len(self.unused))]
            try:
                for gpu in {gpu for gpu, _ in unused if gpu}:
                    gpu.synchronize()
            except CudaError:
                self.unused += unused
                return False
            self.release(location for _, location in unused)
            return True

    def count_copy(self, gpu: Gpu, uploaded_bytes: int = 0, downloaded_bytes: int = 0) -> None:
        counts = {"uploadedBytes": uploaded_bytes, "downloadedBytes": downloaded_bytes}
        self._channel.defer(notification("copied", gpu=gpu.number, **counts))

    def failure_of(self, error: Exception) -> TritonError:
        """For one of TRANSFER_ERRORS."""
        if isinstance(error, RequestError):
            return error.error
        self.upkeep.note_failure()
        is_full = not isinstance(error, CudaError) or error.code == OUT_OF_MEMORY
        code = TritonError.UNAVAILABLE if is_full else TritonError.INTERNAL
        return TritonError(f"cannot copy a GPU tensor: {error}", code)

    def exit_if_lost_tensor_is_kept(self) -> None:
        """For before a job starts. The model could give it the undefined bytes of a tensor that an earlier job has kept."""
        for entry in self.dropped.copy():
            reference, jobs = entry
            if any(job in self._open_jobs for job in jobs):
                continue
            if reference():
                gc.collect()
            if arena := reference():
                self.upkeep.exit(f"its model has kept a tensor that was lost with the host of GPU {arena.gpu.number}")
            self.dropped.remove(entry)

    def _release_or_exit(self) -> None:
        if not self.release_unused():
            self.upkeep.exit_if_spoiled()
            # A thread of the model's is capturing a graph.
            self._reaper.run_later(self.upkeep.request)

    def _close_unused_arenas(self) -> None:
        with self._releasing:
            while self.unused_arenas:
                gpu, address = self.unused_arenas.popleft()
                with suppress(CudaError):
                    gpu.synchronize()
                    gpu.close_memory(address)

    def _drop_arena(self, _number: int, args: Wire) -> None:
        self._lost.add(args["memory"])
        if arena := self._arenas.pop(args["memory"], None):
            started = [number for number, job in self._open_jobs.copy().items() if job.has_started]
            self.dropped.append((weakref.ref(arena), started))


def _numbering() -> list[str | None]:
    return [os.environ.get(name) for name in ("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER")]
