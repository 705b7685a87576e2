"""
Custom metrics, whose values the server keeps. An update only adds up in this process. The sums go ahead of the next
message, so a client that has its answer finds them counted, and a thread sends those that no message has carried.
"""

from __future__ import annotations

import itertools
import os
import threading
import time
import weakref
from collections import deque
from typing import Any

from triton_python_backend_utils import TritonModelException
from triton_python_backend_utils._registry import Family, Registry, Series

from . import lifetime
from .channel import Channel, RequestError, notification

_TICK_SECONDS = 0.25


class SharedRegistry(Registry):
    def __init__(self, channel: Channel) -> None:
        super().__init__()
        self._channel = channel
        self._numbers = itertools.count()
        self._untold: set[Series] = set()
        self._released: deque[int] = deque()
        # Another thread may have held it.
        os.register_at_fork(after_in_child=lambda: setattr(self, "_updating", threading.RLock()))

    def value(self, series: Series) -> float:
        return float(self._ask("Failed to get metric value", "readSeries", id=series.id))

    def _declare_family(self, family: Family) -> None:
        family.id = next(self._numbers)
        wire = {"name": family.name, "help": family.description, "kind": family.kind}
        self._ask("Error when creating MetricFamily", "holdFamily", id=family.id, **wire)
        self._watch(family)
        if not self._channel.preface:
            self._channel.preface = self._take_news
            lifetime.start_thread("consort-metrics", self._tick)

    def _declare_series(self, series: Series) -> None:
        series.id = next(self._numbers)
        wire = {"labels": series.labels, "buckets": series.buckets}
        buckets = self._ask("Error when creating Metric", "holdSeries", id=series.id, family=series.family.id, **wire)
        if buckets is not None:
            series.buckets = list(map(float, buckets))
        self._watch(series)

    def _changed(self, series: Series) -> None:
        self._untold.add(series)

    def _watch(self, held: Family | Series) -> None:
        weakref.finalize(held, self._released.append, held.id).atexit = False

    def _ask(self, failure: str, operation: str, **args: object) -> Any:
        self._channel.refuse_fork("Creating or reading a metric")
        try:
            return self._channel.request(operation, **args)
        except RequestError as refusal:
            raise TritonModelException(f"{failure}: {refusal.error.message()}") from None

    def _take_news(self) -> bytes:
        # The channel's lock is held, and a finalizer that logs in the middle of an update would wait for that.
        if not (self._untold or self._released) or not self._updating.acquire(timeout=1):
            return b""
        try:
            updates = [_take_update(self._untold.pop()) for _ in range(len(self._untold))]
            # Only now, since a series that was untold may have had no other holder.
            released = [self._released.popleft() for _ in range(len(self._released))]
            return notification("updateSeries", updates=updates, released=released)
        finally:
            self._updating.release()

    def _tick(self) -> None:
        while True:
            time.sleep(_TICK_SECONDS)
            if self._untold or self._released:
                self._channel.flush()


def _take_update(series: Series) -> tuple[object, ...]:
    counts = None if series.buckets is None else [series.counts.get(at, 0) for at in range(len(series.buckets) + 1)]
    update = series.id, series.replaces, series.amount, counts
    series.amount, series.replaces, series.counts = 0.0, False, {}
    return update
