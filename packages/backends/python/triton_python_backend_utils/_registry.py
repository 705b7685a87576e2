"""Where custom metrics keep their values. This registry is all that there is with no server; the host's extends it."""

from __future__ import annotations

import threading
from bisect import bisect_left
from weakref import WeakValueDictionary

from ._errors import TritonModelException

LabelPairs = tuple[tuple[str, str], ...]


class Family:
    def __init__(self, name: str, description: str, kind: str) -> None:
        self.id = -1
        self.name = name
        self.description = description
        self.kind = kind
        self.series: WeakValueDictionary[LabelPairs, Series] = WeakValueDictionary()


class Series:
    """With a server, it holds only what has changed since the server was last told."""

    def __init__(self, family: Family, labels: LabelPairs, buckets: list[float] | None) -> None:
        self.id = -1
        self.family = family
        self.labels = labels
        self.buckets = buckets
        self.amount = 0.0
        self.replaces = False
        """Whether `amount` takes the place of the value, and does not add to it."""
        self.counts: dict[int, int] = {}
        """By bucket."""


class Registry:
    """It holds families and series weakly, so that each goes with the last object that the model has for it."""

    def __init__(self) -> None:
        # Reentrant, because a model may update a metric from a signal handler or a finalizer.
        self._updating = threading.RLock()
        self._creating = threading.RLock()
        self._families: WeakValueDictionary[str, Family] = WeakValueDictionary()

    def family(self, name: str, description: str, kind: str) -> Family:
        with self._creating:
            family = self._families.get(name)
            if family is None:
                family = Family(name, description, kind)
                self._declare_family(family)
                self._families[name] = family
        if family.kind != kind:
            raise TritonModelException(
                "Error when creating MetricFamily: Family name already exists with different type"
            )
        return family

    def series(self, family: Family, labels: LabelPairs, buckets: list[float] | None) -> Series:
        with self._creating:
            series = family.series.get(labels)
            if series is None:
                series = Series(family, labels, buckets)
                self._declare_series(series)
                family.series[labels] = series
        return series

    def add(self, series: Series, amount: float) -> None:
        with self._updating:
            series.amount += amount
            self._changed(series)

    def set(self, series: Series, value: float) -> None:
        with self._updating:
            series.amount, series.replaces = value, True
            self._changed(series)

    def observe(self, series: Series, value: float) -> None:
        bucket = bisect_left(series.buckets or (), value)
        with self._updating:
            series.amount += value
            series.counts[bucket] = series.counts.get(bucket, 0) + 1
            self._changed(series)

    def value(self, series: Series) -> float:
        return series.amount

    def _declare_family(self, family: Family) -> None:
        pass

    def _declare_series(self, series: Series) -> None:
        pass

    def _changed(self, series: Series) -> None:
        pass
