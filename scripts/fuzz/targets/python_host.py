"""
The Python end of the worker protocol. The server is trusted for a frame's form, but a client chooses the bytes, shapes, id
and parameters in it. So an input is turned into a job, which goes through the real channel and arena, and back out.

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

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[3] / "packages/backends/python"))
IS_SEEDED = "--seeded" in sys.argv
if not IS_SEEDED:
    import atheris

with nullcontext() if IS_SEEDED else atheris.instrument_imports(["consort_host", "triton_python_backend_utils"]):
    import triton_python_backend_utils as pb
    from consort_host import arena, channel, frames
    from consort_host.job import Job
    from consort_host.services import Services
    from triton_python_backend_utils._datatypes import BY_NAME

Described = tuple[str, list[int], bytes]
ARENA_BYTES = 1 << 16
GROWN_LEASE = ARENA_BYTES // 2
FOREIGN = b"\xa5" * ARENA_BYTES
file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
arena.FD = file.fileno()
file.truncate(2 * ARENA_BYTES)
channel.FD, to_channel = os.pipe()
link, sent = channel.Channel(), []
link.send, link.request = sent.append, lambda _, job, byteLength: (GROWN_LEASE, byteLength)
services = Services(link)
services.arena = arena.Arena(ARENA_BYTES)
services.input_names = services.output_names = ["a", "b", "c"]
memory = services.arena.memory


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

    def tensor(self) -> Described:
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


def deliver(words: list[int], options: frames.Wire, chunk_bytes: int) -> Job:
    """Sends a job twice, cut anywhere. Like the server, it escapes only what UTF-8 cannot hold."""
    detail = json.dumps([options], ensure_ascii=False).encode(errors="backslashreplace")
    data = 2 * frames.encode(frames.RUN, words, detail)
    heard: list[tuple[frames.Words, list[frames.Wire | None]]] = []
    link.handlers[frames.RUN] = lambda *frame: heard.append(frame)
    for start in range(0, len(data), chunk_bytes):
        os.write(to_channel, data[start : start + chunk_bytes])
        link.poll()
    assert frames.to_json(heard) == frames.to_json(2 * [(words, [options])])
    job = services.open_jobs[words[0]] = Job(services, *heard[0])
    return job


def lay_out(tensors: list[Described], offset: int) -> tuple[list[int], bytearray, int]:
    """Gives their words, the arena with them among foreign bytes, and where they end."""
    words, content = [len(tensors)], bytearray(FOREIGN)
    for index, (type_name, shape, data) in enumerate(tensors):
        words += (index, arena.TYPE_NUMBERS[type_name], 0, offset, len(data), len(shape), *shape)
        content[offset : offset + len(data)] = data
        offset += len(data) + -len(data) % 64
    return words, content, offset


def run(data: bytes) -> None:
    check_strings(data)
    choices = Choices(data)
    tensors = [choices.tensor() for _ in range(choices.below(4))]
    inputs, memory[:], _ = lay_out(tensors, 64 * choices.below(256))
    lease, lease_bytes = 64 * choices.below(256), 64 * choices.below(8)
    parameters = {choices.text(): choices.parameter() for _ in range(choices.below(3))}
    options = {"id": choices.text(), "parameters": parameters}
    job = deliver(
        [1, 0, lease, lease_bytes, 1, 1, 1, 0, 3, 0, 1, 2, 0, 0, *inputs, 0], options, 16 + choices.below(256)
    )
    (request,) = job.start()
    assert frames.to_json({"id": request.request_id(), "parameters": request._parameters}) == frames.to_json(options)

    # The inputs are copies, so they outlast their blocks. As a model does, it makes new tensors of the arrays.
    memory[:] = FOREIGN
    outputs = [t if t._datatype.name == "BF16" else pb.Tensor(t.name(), t.as_numpy()) for t in request.inputs()]
    job.finish([pb.InferenceResponse(outputs)])
    described, expected, end = lay_out(tensors, lease)
    if end > lease + lease_bytes:
        described, expected, _ = lay_out(tensors, GROWN_LEASE)
        # The first lease was the job's to write to.
        memory[lease : lease + lease_bytes] = FOREIGN[:lease_bytes]
    ((kind, words, _),) = frames.FrameReader().push(sent.pop())
    assert (kind, words[6:]) == (frames.RESULT, (1, frames.FINAL, *described))
    assert memory[:] == expected, "what is described is not just what was written"


if IS_SEEDED:
    chance = random.Random(1)
    for _ in range(int(sys.argv[-1])):
        run(chance.randbytes(chance.randrange(400)))
else:
    atheris.Setup(sys.argv, run)
    atheris.Fuzz()
