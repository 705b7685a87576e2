"""
Custom metrics, whose values the server keeps. An update only adds up in this process. The sums go ahead of the next
message, so a client that has its answer finds them counted, and a thread sends those that no message has carried.
"""

from __future__ import annotations

import itertools
import threading
import time
import weakref
from collections import deque

from triton_python_backend_utils import TritonModelException
from triton_python_backend_utils._registry import Family, Registry, Series

from . import lifetime, portable
from .channel import Channel
from .protocol import Wire

_TICK_SECONDS = 0.25


class SharedRegistry(Registry):
    def __init__(self, channel: Channel) -> None:
        super().__init__()
        self._channel = channel
        self._numbers = itertools.count()
        self._answers: dict[int, Wire] = {}
        self._untold: set[Series] = set()
        self._released: deque[int] = deque()
        channel.handlers["measure"] = self._answers.__setitem__
        # Another thread may have held it.
        portable.after_fork(lambda: setattr(self, "_updating", threading.RLock()))

    def value(self, series: Series) -> float:
        return float(self._ask("Failed to get metric value", "value", series.id)["value"])

    def _declare_family(self, family: Family) -> None:
        family.id = next(self._numbers)
        wire = {"name": family.name, "help": family.description, "kind": family.kind}
        self._ask("Error when creating MetricFamily", "family", family.id, wire)
        self._watch(family)
        if not self._channel.preface:
            self._channel.preface = self._take_news
            lifetime.start_thread("consort-metrics", self._tick)

    def _declare_series(self, series: Series) -> None:
        series.id = next(self._numbers)
        wire = {"labels": series.labels, "buckets": series.buckets}
        answer = self._ask("Error when creating Metric", "series", series.id, series.family.id, wire)
        if "buckets" in answer:
            series.buckets = list(map(float, answer["buckets"]))
        self._watch(series)

    def _changed(self, series: Series) -> None:
        self._untold.add(series)

    def _watch(self, held: Family | Series) -> None:
        weakref.finalize(held, self._released.append, held.id).atexit = False

    def _ask(self, failure: str, *question: object) -> Wire:
        self._channel.refuse_fork("Creating or reading a metric")
        call = next(self._numbers)
        self._channel.send("metric", call, question)
        self._channel.wait_until(lambda: call in self._answers)
        answer = self._answers.pop(call)
        if "error" in answer:
            raise TritonModelException(f"{failure}: {answer['error']}")
        return answer

    def _take_news(self) -> tuple[object, ...] | None:
        # The channel's lock is held, and a finalizer that logs in the middle of an update would wait for that.
        if not (self._untold or self._released) or not self._updating.acquire(timeout=1):
            return None
        try:
            updates = [_take_update(self._untold.pop()) for _ in range(len(self._untold))]
            # Only now, since a series that was untold may have had no other holder.
            return "metrics", updates, [self._released.popleft() for _ in range(len(self._released))]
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
