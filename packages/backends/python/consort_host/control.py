"""Asks the server to load or unload a model, or whether one is ready."""

from __future__ import annotations

import base64
import itertools
from collections.abc import Mapping

from triton_python_backend_utils import TritonModelException

from .channel import RequestError
from .frames import Wire
from .services import Services

# Well within the longest frame that the server reads.
_PIECE_BYTES = 3 * 2**20
_uploads = itertools.count()


def ask(services: Services, request: Wire, files: Mapping[str, bytes]) -> bool:
    channel = services.channel
    channel.refuse_fork("Model control")
    upload = next(_uploads)
    for path, content in files.items():
        for start in range(0, len(content) or 1, _PIECE_BYTES):
            piece = base64.b64encode(content[start : start + _PIECE_BYTES]).decode()
            channel.notify("file", upload=upload, path=path, base64=piece)
    try:
        return bool(channel.request("control", request=request, upload=upload, isLoading=services.is_loading))
    except RequestError as refusal:
        raise TritonModelException(refusal.error.message()) from None
