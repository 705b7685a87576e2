"""A host process with the test at the server's end of its socket."""

import fcntl
import os
import socket
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import consort_host
import pytest
from consort_host import frames
from consort_host.frames import REPLY, REQUEST, RESULT, RUN

MAIN = str(Path(consort_host.__file__).with_name("__main__.py"))
ARGS = {"model_name": "m", "model_version": "1", "model_instance_name": "m_0"}
FULL = {"error": {"code": "UNAVAILABLE", "message": "no room"}}
CLAIMS_OFFSET = 1 << 16


class Process:
    def __init__(self):
        self.arena = tempfile.TemporaryFile()  # noqa: SIM115
        self.arena.truncate(2 * CLAIMS_OFFSET)
        self.socket, theirs = socket.socketpair()
        self.socket.settimeout(60)
        self.reader, self.frames = frames.FrameReader(), []
        fds = [fcntl.fcntl(each, fcntl.F_DUPFD, 10) for each in (theirs, self.arena)]
        shell = f'exec "$0" -u "$1" 3<&{fds[0]} 4<&{fds[1]} {fds[0]}<&- {fds[1]}<&-'
        self.child = subprocess.Popen(["bash", "-c", shell, sys.executable, MAIN], stdin=subprocess.PIPE, pass_fds=fds)
        theirs.close()
        for fd in fds:
            os.close(fd)

    def send(self, kind, words, detail=None):
        self.socket.sendall(frames.encode(kind, words, b"" if detail is None else frames.to_json(detail)))

    def run(self, job, *ids, lease=(0, 1024)):
        """Each request has no inputs, wants Y, and has a window of one item."""
        calls = [1, 1024, 1, 0, 0, 0, 0] * len(ids)
        self.send(RUN, [job, job, *lease, 1, len(ids), *calls, 0], [{"id": str(id)} for id in ids])

    def peek(self):
        """Gives the kind of the next frame."""
        while not self.frames:
            data = self.socket.recv(1 << 16)
            assert data, "the host has closed its socket"
            self.frames += self.reader.push(data)
        return self.frames[0][0]

    def receive(self, kind):
        """Gives the words and the detail of the next frame, which must be of this kind."""
        assert self.peek() == kind, self.frames[0]
        _, words, detail = self.frames.pop(0)
        return list(words), detail

    def result(self):
        """Gives the words of the responses, which follow the times and the count, and their details."""
        words, details = self.receive(RESULT)
        return words[7:], details

    def answer(self, operation, reply):
        """Gives the arguments of the next request, and replies to it."""
        (number,), (name, args) = self.receive(REQUEST)
        assert name == operation
        self.send(REPLY, [number], reply)
        return args

    def logged(self):
        _, (operation, args) = self.receive(REQUEST)
        assert operation == "log"
        return f"{args['level']}: {args['message']}"

    def close(self):
        self.child.kill()
        self.child.wait()
        for each in (self.child.stdin, self.socket, self.arena):
            each.close()


@pytest.fixture
def start(tmp_path):
    process = Process()

    def start(methods, is_decoupled=False, has_gpu=False):
        path = tmp_path / "m/1/model.py"
        path.parent.mkdir(parents=True)
        head = "import numpy as np, triton_python_backend_utils as pb\nclass TritonPythonModel:\n"
        if has_gpu:
            head = f"import sys; sys.path.append({str(Path(__file__).parent)!r})\nfrom fake_gpu import *\ngpu = install()\n{head}"
        path.write_text(head + textwrap.indent(textwrap.dedent(methods), "    "))
        source = {
            "path": str(path),
            "args": {**ARGS, "model_repository": str(tmp_path / "m")},
            "takesGpuTensors": has_gpu,
        }
        spec = {"json": {}, "decoupled": is_decoupled, "inputs": [{"name": "X"}], "outputs": [{"name": "Y"}]}
        for request in (
            ["hello", {"claimsOffset": CLAIMS_OFFSET}],
            ["open", {"source": source}],
            ["start", {"spec": spec, "concurrency": 1}],
        ):
            process.send(REQUEST, [1], request)
            assert "error" not in process.receive(REPLY)[1]
        return process

    yield start
    process.close()
