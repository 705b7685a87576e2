"""Names of Triton's API that are here only to say that Consort lacks the feature."""

from __future__ import annotations

from ._errors import TritonModelException


def unsupported(features: str) -> TritonModelException:
    return TritonModelException(f"{features} are not supported by Consort")
