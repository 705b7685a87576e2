from __future__ import annotations

from time import perf_counter

from .channel import Channel
from .jobs import Jobs
from .shelf import Shelf

# How long quick jobs may follow one another before the server hears of them, and is heard.
_STRETCH_SECONDS = 0.00025


def run_line(jobs: Jobs, channel: Channel, shelf: Shelf) -> None:
    """Runs a synchronous model's jobs until none waits. Waking the server costs more than a quick job does."""
    while jobs.waiting:
        until = perf_counter() + _STRETCH_SECONDS
        result = jobs.run_next()
        while result and jobs.waiting and perf_counter() < until and shelf.put(result):
            result = jobs.run_next()
        channel.flush()
        shelf.clear()
        if jobs.waiting:
            # They may have been recalled since.
            channel.poll()
