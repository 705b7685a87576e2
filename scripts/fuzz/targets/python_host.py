"""
The Python end of the channel. The server is trusted for a message's form, but a client chooses the bytes, shapes, ids and
parameters in it. So an input is turned into a request, which goes through the real channel and region, and back out.

As a script, this runs Atheris with the flags given. `--seeded N` runs N random inputs without it.
"""

from __future__ import annotations

import json
import math
import os
import random
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[3] / "packages/backends/python"))
IS_SEEDED = "--seeded" in sys.argv
if not IS_SEEDED:
    import atheris

with nullcontext() if IS_SEEDED else atheris.instrument_imports(["consort_host", "triton_python_backend_utils"]):
    import triton_python_backend_utils as pb
    from consort_host import channel, codec, plain, protocol, region
    from triton_python_backend_utils._datatypes import BY_NAME

REGION_BYTES = 1 << 15
STRANGER = b"\xa5"
file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
region.FD = file.fileno()
file.truncate(REGION_BYTES)
region.front.open(region.FD, REGION_BYTES // 2)
channel.FD, to_channel = os.pipe()
reader = channel.Channel()


class Choices:
    def __init__(self, data: bytes) -> None:
        self._rest = data

    def take(self, count: int) -> bytes:
        taken, self._rest = self._rest[:count], self._rest[count:]
        return taken.ljust(count, b"\0")

    def below(self, bound: int) -> int:
        return self.take(1)[0] % bound

    def text(self) -> str:
        # JSON can carry half of a surrogate pair.
        return self.take(self.below(6) * 2).decode(["latin1", "utf-16le"][self.below(2)], "surrogatepass")

    def parameter(self) -> object:
        word = np.frombuffer(self.take(8), ["<i8", "<u8", "<f8", "?"][self.below(4)])
        return word[0].item() if self.below(3) else self.text()

    def tensor(self) -> tuple[str, list[int], bytes]:
        type_name = [*BY_NAME][self.below(len(BY_NAME))]
        shape = [self.below(4) for _ in range(self.below(4))]
        if type_name != "BYTES":
            return type_name, shape, self.take(math.prod(shape) * BY_NAME[type_name].dtype.itemsize)
        elements = [self.take(self.below(6)) for _ in range(math.prod(shape))]
        return type_name, shape, b"".join(len(element).to_bytes(4, "little") + element for element in elements)


def check_strings(data: bytes) -> None:
    try:
        elements = pb.deserialize_bytes_tensor(data)
    except pb.TritonModelException:
        return
    assert pb.serialize_byte_tensor(elements) == data


def deliver(message: list[Any], chunk_bytes: int) -> list[Any]:
    """Sends it twice, cut anywhere. Like the server, it escapes only what UTF-8 cannot hold."""
    lines = 2 * (json.dumps(message, ensure_ascii=False) + "\n").encode(errors="backslashreplace")
    heard: list[Any] = []
    reader.handlers[message[0]] = lambda *fields: heard.append([message[0], *fields])
    for start in range(0, len(lines), chunk_bytes):
        os.write(to_channel, lines[start : start + chunk_bytes])
        reader.poll()
    assert codec.encode(heard) == codec.encode([message, message])
    return list(heard[0])


def run(data: bytes) -> None:
    check_strings(data)
    choices = Choices(data)
    tensors = [choices.tensor() for _ in range(choices.below(4))]
    # Either may lie in the mapping, beyond it, or across its end.
    source, lease = ([0, REGION_BYTES // 2 - 64, REGION_BYTES // 2 + 4096][choices.below(3)] for _ in range(2))
    expected = bytearray(STRANGER * REGION_BYTES)
    inputs = []
    for at, (type_name, shape, content) in enumerate(tensors):
        inputs.append([f"{at}{choices.text()}", type_name, shape, source, len(content)])
        expected[source : source + len(content)] = content
        source += len(content) + -len(content) % 64
    os.pwrite(region.FD, expected, 0)

    parameters = {choices.text(): choices.parameter() for _ in range(choices.below(3))}
    wire = {"inputs": inputs, "outputs": [name for name, *_ in inputs], "id": choices.text(), "parameters": parameters}
    _, wires = deliver(["execute", [wire]], 16 + choices.below(256))
    (request,) = protocol.read_requests(wires, ("m", 1), None)
    assert codec.encode([request.request_id(), request._parameters]) == codec.encode([wire["id"], parameters])

    # As a model does, it makes new tensors of the arrays.
    outputs = [t if t._datatype.name == "BF16" else pb.Tensor(t.name(), t.as_numpy()) for t in request.inputs()]
    expected = bytearray(STRANGER * REGION_BYTES)
    os.pwrite(region.FD, expected, 0)
    written, end = region.write(outputs, lease)
    assert end - lease == region.footprint(outputs)
    for (_, type_name, shape, offset, size), sent in zip(written, tensors):
        assert (type_name, list(shape), size) == (sent[0], sent[1], len(sent[2]))
        expected[offset : offset + size] = sent[2]
    assert os.pread(region.FD, REGION_BYTES, 0) == expected, "what is described is not just what was written"

    os.pwrite(region.FD, STRANGER * REGION_BYTES, 0)
    if short_way := plain.write_tensors(outputs, lease, end):
        assert (b"[%b]\n" % short_way[0], short_way[1]) == (codec.encode(written), end)
        assert os.pread(region.FD, REGION_BYTES, 0) == expected


if IS_SEEDED:
    chance = random.Random(1)
    for _ in range(int(sys.argv[-1])):
        run(chance.randbytes(chance.randrange(400)))
else:
    atheris.Setup(sys.argv, run)
    atheris.Fuzz()
