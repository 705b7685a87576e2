"""Custom metrics. The errors keep the phrases of Triton's, which models and their tests look for."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum

from . import _server
from ._arguments import number
from ._errors import Text, TritonModelException, mistyped, text
from ._registry import LabelPairs, Registry, Series

_NAME = re.compile(r"(?!__)[a-zA-Z_:][a-zA-Z0-9_:]*")
_LABEL = re.compile(r"(?!__)[a-zA-Z_][a-zA-Z0-9_]*")
_SERVERS_OWN = re.compile(r"consort_|nv_(inference|model_load|cache|cpu|gpu|energy|pinned_memory)_")
_MOST_CHARACTERS = 2048
_MOST_BUCKETS = 128


class MetricKind(IntEnum):
    COUNTER = 0
    GAUGE = 1
    HISTOGRAM = 2


class Metric:
    """One series. Every instance and model that names the same family and labels shares it."""

    __slots__ = ("_kind", "_registry", "_series")

    def __init__(self, registry: Registry, series: Series, kind: MetricKind) -> None:
        self._registry = registry
        self._series = series
        self._kind = kind

    def increment(self, value: float) -> None:
        amount = number("value", value)
        if self._kind is MetricKind.HISTOGRAM:
            raise self._refusal("increment", "does not support Increment")
        if self._kind is MetricKind.COUNTER and not amount >= 0:
            raise self._refusal("increment", "can only be incremented monotonically by non-negative values.")
        self._registry.add(self._series, amount)

    def set(self, value: float) -> None:
        if self._kind is not MetricKind.GAUGE:
            raise self._refusal("set", "does not support Set")
        self._registry.set(self._series, number("value", value))

    def observe(self, value: float) -> None:
        if self._kind is not MetricKind.HISTOGRAM:
            raise self._refusal("observe", "does not support Observe")
        self._registry.observe(self._series, number("value", value))

    def value(self) -> float:
        """Over all that share the series. Unlike an update, it takes a round trip to the server."""
        if self._kind is MetricKind.HISTOGRAM:
            raise self._refusal("get", "does not support Value")
        return self._registry.value(self._series)

    def _refusal(self, verb: str, why: str) -> TritonModelException:
        return TritonModelException(f"Failed to {verb} metric value: TRITONSERVER_METRIC_KIND_{self._kind.name} {why}")


class MetricFamily:
    COUNTER = MetricKind.COUNTER
    GAUGE = MetricKind.GAUGE
    HISTOGRAM = MetricKind.HISTOGRAM

    def __init__(self, name: Text, description: Text, kind: MetricKind) -> None:
        name, description = text("name", name), text("description", description)
        if not isinstance(kind, MetricKind):
            raise mistyped("kind", "MetricFamily.COUNTER, GAUGE or HISTOGRAM", kind)
        if not _NAME.fullmatch(name):
            raise _cannot_create("MetricFamily", f"Invalid metric name {name!r}")
        if _SERVERS_OWN.match(name):
            raise _cannot_create("MetricFamily", f"{name!r} starts like the server's own series")
        if len(name) + len(description) > _MOST_CHARACTERS:
            raise _cannot_create("MetricFamily", f"name and description have over {_MOST_CHARACTERS} characters")
        self._kind = kind
        self._registry = _server.current().metrics
        self._family = self._registry.family(name, description, kind.name.lower())

    def Metric(self, labels: Mapping[str, str] | None = None, buckets: Sequence[float] | None = None) -> Metric:
        """A histogram, and no other kind, takes `buckets`: their upper bounds, in ascending order."""
        is_histogram = self._kind is MetricKind.HISTOGRAM
        if is_histogram == (buckets is None):
            problem = "Missing required buckets" if is_histogram else "Unexpected buckets found"
            raise TritonModelException(f"Failed to create metric. {problem}.")
        pairs = _label_pairs({} if labels is None else labels, is_histogram)
        series = self._registry.series(self._family, pairs, None if buckets is None else _bounds(buckets))
        return Metric(self._registry, series, self._kind)


def _label_pairs(labels: object, is_histogram: bool) -> LabelPairs:
    if not isinstance(labels, Mapping):
        raise _cannot_create("Metric", "labels must be a dictionary")
    for name, value in labels.items():
        if not isinstance(name, str) or not _LABEL.fullmatch(name) or (is_histogram and name == "le"):
            raise _cannot_create("Metric", f"Invalid label name {name!r}")
        if not isinstance(value, str):
            raise _cannot_create("Metric", f"label {name!r} must be a str, not {type(value).__name__}")
    if sum(len(name) + len(value) for name, value in labels.items()) > _MOST_CHARACTERS:
        raise _cannot_create("Metric", f"labels have over {_MOST_CHARACTERS} characters")
    # To Prometheus an empty label is an absent one, so the two must not make two series.
    return tuple(sorted((name, value) for name, value in labels.items() if value))


def _bounds(buckets: object) -> list[float]:
    if not isinstance(buckets, Iterable):
        raise _cannot_create("Metric", "buckets must be a list")
    bounds = [number("each of buckets", bound) for bound in buckets]
    # Every histogram ends with this one.
    if bounds[-1:] == [math.inf]:
        bounds.pop()
    if not all(map(math.isfinite, bounds)) or bounds != sorted(set(bounds)):
        raise _cannot_create("Metric", "Bucket Boundaries must be strictly sorted, and finite")
    if len(bounds) > _MOST_BUCKETS:
        raise _cannot_create("Metric", f"there are over {_MOST_BUCKETS} buckets")
    return bounds


def _cannot_create(what: str, why: str) -> TritonModelException:
    return TritonModelException(f"Error when creating {what}: {why}")
