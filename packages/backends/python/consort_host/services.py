from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING

from triton_python_backend_utils._lazy import asyncio

from .arena import Arena
from .channel import Channel
from .frames import Words
from .loans import Loans
from .reaper import Reaper
from .rescheduled import Rescheduled
from .upkeep import Upkeep

if TYPE_CHECKING:
    from .job import Job

_LONG_PAUSE_SECONDS = 1.0


class Services:
    """What all of a process's jobs share."""

    arena: Arena

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.reaper = Reaper()
        self.upkeep = Upkeep(channel, self.reaper)
        self.open_jobs: dict[int, Job] = {}
        """Those that wait, run, or have a stream open."""
        self.loans = Loans(channel, self.reaper, self.upkeep, self.open_jobs)
        self.takes_gpu_tensors = False
        self.is_loading = True
        self.is_finalizing = False
        self.input_names: list[str] = []
        self.output_names: list[str] = []
        self.is_decoupled = self.is_iterative = False
        self.rescheduled = Rescheduled()
        self.model = ("", 0)
        """Its name and version."""
        self._has_warned = False
        self.outputs_named = lru_cache(maxsize=256)(self._name_outputs)

    def _name_outputs(self, indices: Words) -> dict[str, int]:
        return {self.output_names[index]: index for index in indices}

    def note_pause(self, seconds: float) -> None:
        """For when a blocking send has waited for its reader."""
        if seconds < _LONG_PAUSE_SECONDS or self._has_warned:
            return
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            return
        self._has_warned = True
        advice = "use `await sender.async_send(...)`, which pauses only its caller"
        self.channel.log("warn", f"a slow reader held up the event loop for {seconds:.1f} s in send: {advice}")
