"""The host's end of the channel, in orders of events that a real server cannot be made to produce on demand."""

import fcntl
import json
import os
import select
import socket
import subprocess
import sys
import tempfile
import textwrap
import venv
from pathlib import Path

import consort_host
import numpy as np
import pytest
from consort_host import region
from triton_python_backend_utils import Tensor

MAIN = str(Path(consort_host.__file__).with_name("__main__.py"))
ARGS = {"model_name": "m", "model_version": "1", "model_instance_name": "m_0"}
FULL = {"code": "UNAVAILABLE", "message": "no room"}

# Answers each request with as many bytes as its id says.
FILLER = """
def execute(self, requests):
    sizes = [int(request.request_id()) for request in requests]
    return [pb.InferenceResponse([pb.Tensor("Y", np.full(size, 7, np.uint8))]) for size in sizes]
"""


class Process:
    def __init__(self, folder, python):
        self.folder = folder
        self.region = tempfile.TemporaryFile()  # noqa: SIM115
        self.socket, theirs = socket.socketpair()
        self.socket.settimeout(60)
        self.lines = self.socket.makefile("rb")
        fds = [fcntl.fcntl(each, fcntl.F_DUPFD, 10) for each in (theirs, self.region)]
        shell = ["bash", "-c", f'exec "$0" -u "$1" 3<&{fds[0]} 4<&{fds[1]} {fds[0]}<&- {fds[1]}<&-', python, MAIN]
        self.child = subprocess.Popen(shell, stdin=subprocess.PIPE, pass_fds=fds)
        theirs.close()
        for fd in fds:
            os.close(fd)

    def send(self, *messages):
        self.socket.sendall("".join(json.dumps(message) + "\n" for message in messages).encode())

    def receive(self):
        return json.loads(self.lines.readline())

    def open(self, methods):
        path = self.folder / "m/1/model.py"
        path.parent.mkdir(parents=True)
        head = "import numpy as np, triton_python_backend_utils as pb\nclass TritonPythonModel:\n"
        path.write_text(head + textwrap.indent(textwrap.dedent(methods), "    "))
        self.send(["open", 0, {"path": str(path), "model_directory": str(self.folder / "m"), "config": None}])
        return self.receive()

    def close(self):
        self.child.kill()
        self.child.wait()
        for each in (self.child.stdin, self.lines, self.socket, self.region):
            each.close()


@pytest.fixture
def spawn(tmp_path):
    processes = []
    yield lambda python=sys.executable: processes.append(Process(tmp_path, python)) or processes[-1]
    for process in processes:
        process.close()


@pytest.fixture
def start(spawn):
    def start(methods, concurrency=1, is_decoupled=False):
        process = spawn()
        assert process.open(methods)[0] == "done"
        process.send(["initialize", 1, ARGS, concurrency, is_decoupled])
        assert process.receive() == ["done", 1, None]
        return process

    return start


def execute(job, *ids, lease=(0, 1024)):
    return ["execute", job, lease, [{"inputs": [], "outputs": ["Y"], "id": str(id)} for id in ids]]


def filled(offset, size):
    return {"outputs": [["Y", "UINT8", [size], offset, size]]}


def test_outputs_fill_the_lease_in_order(start):
    process = start(FILLER)
    process.send(execute(2, 65, 0, 3, lease=(128, 192)))
    assert process.receive()[3] == [filled(128, 65), filled(256, 0), filled(256, 3)]
    assert os.pread(process.region.fileno(), 10, 255) == b"\0\7\7\7"


def test_a_synchronous_model_does_without_asyncio(start):
    check = """
def initialize(self, args):
    import sys
    assert "asyncio" not in sys.modules
"""
    process = start(FILLER + check)
    process.send(execute(2, 3))
    assert process.receive()[3] == [filled(0, 3)]


def test_a_refused_lease_fails_only_the_largest(start):
    process = start(FILLER)
    process.send(execute(2, 10, 6400, 20))
    assert process.receive() == ["grow", 0, 2, 6528]
    process.send(["lease", 0, FULL])
    assert process.receive() == ["grow", 1, 2, 128]
    process.send(["lease", 1, [4096, 128]])
    assert process.receive()[3] == [filled(4096, 10), FULL, filled(4160, 20)]


def test_a_write_that_fails_is_an_error_for_that_request(start):
    limit = """
def initialize(self, args):
    import resource
    resource.setrlimit(resource.RLIMIT_FSIZE, (512, 512))
"""
    process = start(FILLER + limit)
    process.send(execute(2, 600, 5))
    failed, fitted = process.receive()[3]
    assert (failed["code"], fitted) == ("UNAVAILABLE", filled(0, 5))
    assert "cannot write tensors" in failed["message"]


@pytest.mark.parametrize("array", [np.arange(30.0).reshape(5, 6), np.array(1.5), np.array([b"abc", b"", b"defgh"])])
def test_a_tensor_may_take_many_transfers(monkeypatch, tmp_path, array):
    with open(tmp_path / "region", "w+b") as file:
        monkeypatch.setattr(region, "FD", file.fileno())
        monkeypatch.setattr(region, "MAX_TRANSFER_BYTES", 7)
        [wire], _ = region.write([Tensor("X", array)], 64)
        assert region.read(wire).as_numpy().tolist() == array.tolist()
        file.truncate(68)
        with pytest.raises(OSError, match="ends inside a tensor"):
            region.read(wire)


@pytest.mark.parametrize("prefix, wait", [("", "call.exec()"), ("async ", "await call.async_exec()")])
def test_a_lined_up_job_can_be_recalled_or_cancelled(start, prefix, wait):
    process = start(f"""
        {prefix}def execute(self, requests):
            if requests[0].request_id() == "hold":
                call = pb.InferenceRequest(inputs=[], model_name="other")
                {wait}
            return [pb.InferenceResponse(parameters={{"gone": each.is_cancelled()}}) for each in requests]
    """)
    process.send(execute(2, "hold"), execute(3, ""), execute(4, "", ""))
    assert process.receive() == ["infer", 0, 2, "other", -1, {"inputs": [], "outputs": []}]
    process.send(["recall", 2], ["recall", 3], ["cancel", 4, 1], ["answer", 0, {"outputs": []}])
    skipped, read, first, last = (process.receive() for _ in range(4))
    assert (skipped, read, first[:2], last[:2]) == (["skipped", 3], ["read", 0], ["result", 2], ["result", 4])
    assert [outcome["parameters"]["gone"] for outcome in last[3]] == [False, True]


def test_each_call_belongs_to_its_own_job(start):
    methods = """
        async def execute(self, requests):
            for _ in range(2):
                await pb.InferenceRequest(inputs=[], model_name=requests[0].request_id()).async_exec()
            return [pb.InferenceResponse()]
    """
    process = start(methods, concurrency=2)
    process.send(execute(2, "a"), execute(3, "b"), execute(4, "c"))
    assert [process.receive()[:4] for _ in range(2)] == [["infer", 0, 2, "a"], ["infer", 1, 3, "b"]]
    process.send(["answer", 0, FULL])
    assert process.receive()[:4] == ["infer", 2, 2, "a"]
    process.send(["answer", 2, FULL])
    assert process.receive()[:2] == ["result", 2]
    assert process.receive()[:4] == ["infer", 3, 4, "c"]


@pytest.mark.parametrize("prefix", ["", "async "])
def test_system_exit_ends_the_process_whatever_threads_it_has(start, prefix):
    process = start(f"""
        {prefix}def execute(self, requests):
            import threading
            threading.Thread(target=threading.Event().wait, daemon=False).start()
            raise SystemExit(3)
    """)
    process.send(execute(2, ""))
    assert process.child.wait(60) == 3


def test_children_can_be_terminated_and_end_with_the_server(start):
    process = start("""
        def execute(self, requests):
            import multiprocessing, os, signal, time
            os.kill(os.getpid(), signal.SIGTERM)
            first, second = (multiprocessing.get_context("fork").Process(target=time.sleep, args=(90,)) for _ in "12")
            first.start()
            first.terminate()
            first.join()
            witness = open(pb.get_model_dir() + "/fifo", "w")
            second.start()
            return [pb.InferenceResponse(parameters={"code": first.exitcode})]
    """)
    os.mkfifo(process.folder / "m/1/fifo")
    process.send(execute(2, ""))
    with open(os.open(process.folder / "m/1/fifo", os.O_RDONLY | os.O_NONBLOCK)) as witness:
        assert process.receive()[3][0]["parameters"] == {"code": -15}
        process.child.stdin.close()
        assert process.child.wait(60) == 0
        assert select.select([witness], [], [], 60)[0], "the second child still holds the pipe"


def test_a_missing_numpy_gets_the_command_that_installs_it(spawn, tmp_path):
    venv.create(tmp_path / "bare", symlinks=True)
    python = str(tmp_path / "bare/bin/python")
    kind, task, message = spawn(python).open(FILLER)
    assert (kind, task) == ("failed", 0)
    assert message.endswith(f"{python} -m pip install numpy")


def stream(job, items, byte_length):
    return ["execute", job, (0, 4096), [{"inputs": [], "outputs": ["Y"], "window": [items, byte_length]}]]


@pytest.mark.parametrize("items, byte_length, ahead", [(3, 1000, 3), (64, 150, 2), (1, 1000, 1)])
def test_a_send_waits_for_the_window_of_items_and_of_bytes(start, items, byte_length, ahead):
    methods = """
        def execute(self, requests):
            sender = requests[0].get_response_sender()
            while not sender.is_cancelled():
                sender.send(pb.InferenceResponse([pb.Tensor("Y", np.zeros(100, np.uint8))]))
            sender.send(pb.InferenceResponse(), pb.TRITONSERVER_RESPONSE_COMPLETE_FINAL)
    """
    process = start(methods, is_decoupled=True)
    process.send(stream(2, items, byte_length))
    for at in range(ahead + 1):
        assert process.receive() == ["send", 2, 0, filled(128 * at, 100), False]
        if at == ahead - 1:
            process.send(["credit", [[2, 0, 1]]])
    # The answer shows that it is reading, and that nothing was sent before.
    process.send(["ready", 9])
    assert process.receive() == ["done", 9, True]
    process.send(["cancel", 2, 0])
    assert process.receive() == ["end", 2, 0, None]
    assert process.receive()[3] == [None]


def test_an_exception_wakes_a_thread_that_is_paused_and_reading(start):
    methods = """
        def execute(self, requests):
            import threading, time
            sender = requests[0].get_response_sender()
            def produce():
                sender.send(pb.InferenceResponse())
                pb.Logger.log_info(f"cancelled: {sender.is_cancelled()}")
            threading.Thread(target=produce).start()
            while not sender._destination._channel._is_reading:
                time.sleep(0.001)
            raise KeyError
    """
    process = start(methods, is_decoupled=True)
    process.send(stream(2, 1, 0))
    assert [process.receive()[0] for _ in range(5)] == ["send", "log", "end", "echo", "result"]
    process.send(["echo"])
    assert process.receive() == ["log", "info", "cancelled: True"]


def test_what_is_dropped_in_a_cycle_is_noticed_by_an_idle_process(start):
    methods = """
        def execute(self, requests):
            import gc, consort_host.reaper
            consort_host.reaper._TICK_SECONDS = 0.01
            gc.set_threshold(0)
            requests.append(requests)
    """
    process = start(methods, is_decoupled=True)
    process.send(stream(2, 1, 0))
    assert process.receive()[3] == [None]
    assert "without sending the final flag" in process.receive()[3]["message"]


def test_a_send_that_holds_up_the_loop_is_warned_of(start):
    methods = """
        async def execute(self, requests):
            import consort_host.services
            consort_host.services._LONG_PAUSE_SECONDS = 0
            while True:
                requests[0].get_response_sender().send(pb.InferenceResponse())
    """
    process = start(methods, is_decoupled=True)
    process.send(stream(2, 1, 0))
    while (message := process.receive())[0] == "send":
        process.send(["credit", [[2, 0, 1]]])
    assert message[:2] == ["log", "warn"]
    assert "async_send" in message[2]


ODD_TENSORS = """
def tensors(self):
    arrays = [np.float32(1.5).reshape(()), np.zeros((0, 3), np.int64), np.array([b"a", b""]), np.ones((5, 7), bool).T]
    return [pb.Tensor(name, np.asarray(array)) for name, array in zip(["Y", '%d "\\\\', "é", "Z"], arrays)]
"""
USES = {
    "result": "return [pb.InferenceResponse(self.tensors()) for _ in requests]",
    "send": "[requests[0].get_response_sender().send(pb.InferenceResponse(self.tensors())) for _ in 'ab']",
    "infer": "pb.InferenceRequest(inputs=self.tensors(), model_name='%b', requested_output_names=['A', 'A']).exec()",
}


@pytest.mark.parametrize("kind", USES)
def test_the_short_way_writes_what_the_general_way_does(spawn, kind):
    def first_message(mapped_bytes):
        process = spawn()
        process.folder /= str(mapped_bytes)
        process.region.truncate(4096)
        process.open(f"{ODD_TENSORS}def execute(self, requests):\n    {USES[kind]}")
        process.send(["initialize", 1, ARGS, 1, kind == "send", mapped_bytes])
        process.receive()
        process.send(["execute", 2, [64, 1024], [{"inputs": [], "outputs": ["Y", '%d "\\', "é"]}] * 2])
        message = process.receive()
        assert message[0] == kind
        return message[-1] if kind == "result" else message, os.pread(process.region.fileno(), 4096, 0)

    assert first_message(4096) == first_message(0)


def test_a_sender_that_is_first_asked_for_after_the_answer_is_closed(spawn):
    process = spawn()
    process.region.truncate(4096)
    process.open("""
        kept = []
        def execute(self, requests):
            for request in self.kept:
                request.get_response_sender().send(pb.InferenceResponse())
            self.kept += requests
            return [pb.InferenceResponse()]
    """)
    process.send(["initialize", 1, ARGS, 1, False, 4096])
    process.receive()
    process.send(execute(2, ""), execute(3, ""))
    assert process.receive()[3] == [{"outputs": []}]
    assert "sender has been closed" in process.receive()[2]


def test_a_copy_of_a_request_shares_its_sender(start):
    methods = """
        def execute(self, requests):
            import copy
            copied = copy.copy(requests[0])
            pb.Logger.log_info(str(copied.get_response_sender() is requests[0].get_response_sender()))
    """
    process = start(methods, is_decoupled=True)
    process.send(stream(2, 1, 0))
    assert process.receive() == ["log", "info", "True"]
