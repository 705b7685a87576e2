from __future__ import annotations

from .calls import Calls
from .channel import Channel
from .reaper import Reaper


class Services:
    """What all of a process's jobs share."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.calls = Calls(channel)
        self.reaper = Reaper()
        self.is_decoupled = False
