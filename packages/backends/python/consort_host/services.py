from __future__ import annotations

import asyncio

from .calls import Calls
from .channel import Channel
from .reaper import Reaper

_LONG_PAUSE_SECONDS = 1.0


class Services:
    """What all of a process's jobs share."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.calls = Calls(channel)
        self.reaper = Reaper()
        self.is_decoupled = False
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
