from __future__ import annotations

from typing import TYPE_CHECKING

from triton_python_backend_utils._lazy import asyncio

from .calls import Calls
from .channel import Channel
from .reaper import Reaper

if TYPE_CHECKING:
    from .job import Job

_LONG_PAUSE_SECONDS = 1.0


class Services:
    """What all of a process's jobs share."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.calls = Calls(channel)
        self.reaper = Reaper()
        self.is_decoupled = False
        self.model = ("", 0)
        """Its name and version."""
        self.open_jobs: dict[int, Job] = {}
        """Those that wait, run, or have a stream open."""
        self._has_warned = False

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
        self.channel.send("log", "warn", f"a slow reader held up the event loop for {seconds:.1f} s in send: {advice}")
