"""What only the Python host does, in orders of events that a real server cannot be made to produce on demand."""

import os
import re
import select
import subprocess
import venv

import pytest
from conftest import FULL, MAIN
from consort_host.arena import TYPE_NUMBERS
from consort_host.frames import CREDIT, EMPTY, FINAL, ITEM, REPLY, REQUEST

# Answers each request with as many bytes as its id says.
FILLER = """
def execute(self, requests):
    sizes = [int(request.request_id()) for request in requests]
    return [pb.InferenceResponse([pb.Tensor("Y", np.full(size, 7, np.uint8))]) for size in sizes]
"""


def filled(offset, size):
    """The words of a final response from FILLER."""
    return [FINAL, 1, 0, TYPE_NUMBERS["UINT8"], 0, offset, size, 1, size]


def test_outputs_fill_the_lease_in_order(start):
    process = start(FILLER)
    process.run(2, 65, 0, 3, lease=(128, 192))
    assert process.result() == (filled(128, 65) + filled(256, 0) + filled(256, 3), None)
    assert os.pread(process.arena.fileno(), 5, 255) == b"\0\7\7\7\0"


def test_a_refused_lease_fails_only_the_largest(start):
    process = start(FILLER)
    process.run(2, 10, 6400, 20)
    assert process.answer("lease", FULL) == {"job": 2, "byteLength": 6528}
    assert process.answer("lease", {"value": [4096, 128]}) == {"job": 2, "byteLength": 128}
    assert process.result() == ([*filled(4096, 10), FINAL, 0, *filled(4160, 20)], [None, FULL, None])
    assert os.pread(process.arena.fileno(), 3072, 1024) == bytes(3072), "it wrote past its first lease"


def test_a_refused_lease_fails_a_call_and_ends_a_stream(start):
    methods = """
        def execute(self, requests):
            tensors, sender = [pb.Tensor("Y", np.zeros(2000, np.uint8))], requests[0].get_response_sender()
            pb.Logger.log_info(pb.InferenceRequest(inputs=tensors, model_name="other").exec().error().message())
            sender.send(pb.InferenceResponse(tensors))
            pb.Logger.log_info(f"cancelled: {sender.is_cancelled()}")
    """
    process = start(methods, is_decoupled=True)
    process.run(2, "")
    process.answer("lease", FULL)
    assert process.logged() == "info: no room"
    process.answer("lease", FULL)
    assert process.receive(ITEM) == ([2, 0, FINAL, 0], FULL)
    assert process.logged() == "info: cancelled: True"


def test_a_synchronous_model_does_without_asyncio(start):
    check = """
def initialize(self, args):
    import sys
    assert "asyncio" not in sys.modules
"""
    process = start(FILLER + check)
    process.run(2, 3)
    assert process.result() == (filled(0, 3), None)


@pytest.mark.parametrize("prefix", ["", "async "])
def test_system_exit_ends_the_process_whatever_threads_it_has(start, prefix):
    process = start(f"""
        {prefix}def execute(self, requests):
            import threading
            threading.Thread(target=threading.Event().wait, daemon=False).start()
            raise SystemExit(3)
    """)
    process.run(2, "")
    assert process.child.wait(60) == 3


def test_children_can_be_terminated_and_end_with_the_server(start, tmp_path):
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
    os.mkfifo(tmp_path / "m/1/fifo")
    process.run(2, "")
    with open(os.open(tmp_path / "m/1/fifo", os.O_RDONLY | os.O_NONBLOCK)) as witness:
        assert process.result()[1] == [{"parameters": {"code": -15}}]
        process.child.stdin.close()
        assert process.child.wait(60) == 0
        assert select.select([witness], [], [], 60)[0], "the second child still holds the pipe"


def test_a_missing_numpy_gets_the_command_that_installs_it(tmp_path):
    venv.create(tmp_path / "bare", symlinks=True)
    python = str(tmp_path / "bare/bin/python")
    ended = subprocess.run([python, MAIN], capture_output=True, text=True, check=False)
    assert ended.returncode == 78
    assert ended.stderr.endswith(f"{python} -m pip install numpy\n")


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
    process.run(2, "")
    assert process.receive(ITEM) == ([2, 0, 0, 0], None)
    assert "KeyError" in process.logged()
    assert "KeyError" in process.receive(ITEM)[1]["error"]["message"]
    ping, (operation, _) = process.receive(REQUEST)
    assert (operation, process.result()) == ("ping", ([FINAL | EMPTY, 0], None))
    process.send(REPLY, ping, {})
    assert process.logged() == "info: cancelled: True"


def test_what_is_dropped_in_a_cycle_is_noticed_by_an_idle_process(start):
    methods = """
        def execute(self, requests):
            import gc, consort_host.reaper
            consort_host.reaper._TICK_SECONDS = 0.01
            gc.set_threshold(0)
            requests.append(requests)
    """
    process = start(methods, is_decoupled=True)
    process.run(2, "")
    assert process.result() == ([FINAL | EMPTY, 0], None)
    assert "without sending the final flag" in process.receive(ITEM)[1]["error"]["message"]


def test_a_send_that_holds_up_the_loop_is_warned_of(start):
    methods = """
        async def execute(self, requests):
            import consort_host.services
            consort_host.services._LONG_PAUSE_SECONDS = 0
            while True:
                requests[0].get_response_sender().send(pb.InferenceResponse())
    """
    process = start(methods, is_decoupled=True)
    process.run(2, "")
    while process.peek() == ITEM:
        process.receive(ITEM)
        process.send(CREDIT, [2, 0, 1])
    assert re.match("warn: .*async_send", process.logged())


def test_a_sender_that_is_first_asked_for_after_the_answer_is_closed(start):
    process = start("""
        kept = []
        def execute(self, requests):
            for request in self.kept:
                request.get_response_sender().send(pb.InferenceResponse())
            self.kept += requests
            return [pb.InferenceResponse()]
    """)
    process.run(2, "")
    process.run(3, "")
    assert process.result() == ([FINAL, 0], None)
    assert "sender has been closed" in process.logged()


def test_a_copy_of_a_request_shares_its_sender(start):
    methods = """
        def execute(self, requests):
            import copy
            copied = copy.copy(requests[0])
            pb.Logger.log_info(str(copied.get_response_sender() is requests[0].get_response_sender()))
    """
    process = start(methods, is_decoupled=True)
    process.run(2, "")
    assert process.logged() == "info: True"
