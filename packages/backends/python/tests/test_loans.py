"""What the host says to the server about GPU memory, and in which order."""

import base64
import os

import pytest
from conftest import CLAIMS_OFFSET, FULL
from consort_host.arena import TYPE_NUMBERS
from consort_host.frames import ANSWER, CALL, FINAL, READ, REQUEST, RESULT, RUN

DESCRIBED = {"value": {"gpu": 0, "handle": base64.b64encode(bytes(64)).decode(), "byteLength": 4096}}
ECHO = """
def execute(self, requests):
    pb.Logger.log_info(f"{len(requests)} request(s)")
    return [pb.InferenceResponse([pb.Tensor.from_dlpack("Y", request.inputs()[0])]) for request in requests]
"""


def tensor(memory, offset, size=8):
    """The words of a list of one."""
    return [1, 0, TYPE_NUMBERS["UINT8"], memory, offset, size, 1, size]


def call(offset, size=8, is_lent=True, may_stay=True):
    return [1, 1024, 1, 0, *([1, 0] if may_stay else [0]), *([1, 0] if is_lent else [0]), *tensor(1, offset, size)]


def run(process, *calls, job=2, lease=(0, 1024)):
    process.send(RUN, [job, job, *lease, 1, len(calls), *(word for each in calls for word in each), 0])


def notified(process, operation):
    words, (name, args) = process.receive(REQUEST)
    assert (words, name) == ([0], operation)
    return args


def released(process):
    return sorted(notified(process, "release")["offsets"])


def lend(process, *offsets):
    return process.answer("borrow", {"value": {"memory": 1, "offsets": offsets}})["byteLengths"]


def test_a_batch_borrows_once_and_releases_only_its_inputs(start):
    process = start(ECHO, has_gpu=True)
    run(process, call(0), call(256, 16))
    process.answer("describeMemory", DESCRIBED)
    process.logged()
    assert lend(process, 512, 768) == [8, 16]
    assert process.result() == ([FINAL, *tensor(1, 512), FINAL, *tensor(1, 768, 16)], None)
    assert released(process) == [0, 256]


def test_no_room_for_an_input_or_an_output_fails_only_its_request(start):
    process = start(ECHO, has_gpu=True)
    run(process, call(0, 99, is_lent=False), call(256), call(512, is_lent=False))
    process.answer("describeMemory", DESCRIBED)
    assert [process.answer("borrow", FULL)["byteLengths"] for _ in "12"] == [[99, 8], [99]]
    lend(process, 1024)
    assert process.logged() == "info: 2 request(s)"
    assert [process.answer("borrow", FULL)["byteLengths"] for _ in "12"] == [[8, 8], [8]]
    lend(process, 2048)
    assert process.result() == ([FINAL, 0, FINAL, 0, FINAL, *tensor(1, 2048)], [FULL, FULL, None])
    assert released(process) == [256, 1024]


def test_a_lost_arena_fails_the_request_without_running_it(start):
    process = start(ECHO, has_gpu=True)
    run(process, call(256))
    process.answer("describeMemory", FULL)
    assert process.result() == ([FINAL, 0], [FULL])
    assert released(process) == [256]


def test_an_output_is_downloaded_once_into_the_lease_that_holds_it(start):
    process = start(
        """
        def execute(self, requests):
            return [pb.InferenceResponse([on_gpu("Y", np.full(size, 7, np.uint8))]) for size in (8, 100)]
        """,
        has_gpu=True,
    )
    process.run(2, "", "", lease=(0, 64))
    assert process.answer("lease", {"value": [4096, 192]})["byteLength"] == 192
    assert [notified(process, "copied")["downloadedBytes"] for _ in "12"] == [8, 100]
    downloads = [{"downloads": [[0, 0]]}] * 2
    assert process.result() == ([FINAL, *tensor(0, 4096), FINAL, *tensor(0, 4160, 100)], downloads)
    assert os.pread(process.arena.fileno(), 9, 4096) == b"\7" * 8 + b"\0"


def test_a_model_that_renumbers_the_gpus_borrows_nothing(start):
    process = start(ECHO + "import os; os.environ['CUDA_VISIBLE_DEVICES'] = '7'", has_gpu=True)
    run(process, call(0))
    process.answer("describeMemory", DESCRIBED)
    process.logged()
    assert notified(process, "copied") == {"gpu": 0, "uploadedBytes": 0, "downloadedBytes": 8}
    assert process.result() == ([FINAL, *tensor(0, 0)], [{"downloads": [[0, 0]]}])


def test_a_recalled_job_releases_nothing(start):
    process = start(ECHO, has_gpu=True)
    os.pwrite(process.arena.fileno(), b"\1", CLAIMS_OFFSET + 2 * 8 + 4)
    run(process, call(0))
    assert process.receive(RESULT)[0] == [2, 0, 0, 0]
    run(process, call(256), job=3)
    process.answer("describeMemory", FULL)
    process.result()
    assert released(process) == [256]


@pytest.mark.parametrize("prefix", ["", "async "])
def test_a_view_keeps_its_loan_and_its_arena_until_an_idle_process_drops_it(start, tmp_path, prefix):
    methods = f"""
        {prefix}def execute(self, requests):
            import threading
            def keep(views):
                open(pb.get_model_dir() + "/fifo").close()
                pb.Logger.log_info(f"so far: {{gpu.events}}")
                views.clear()
            threading.Thread(target=keep, args=([requests[0].inputs()[0].to_dlpack()],)).start()
            return [pb.InferenceResponse()]
    """
    process = start(methods, has_gpu=True)
    os.mkfifo(tmp_path / "m/1/fifo")
    run(process, call(256))
    process.answer("describeMemory", DESCRIBED)
    process.result()
    process.send(REQUEST, [0], ["dropMemory", {"memory": 1}])
    open(tmp_path / "m/1/fifo", "w").close()
    assert process.logged() == "info: so far: []"
    assert released(process) == [256]
    assert process.logged() == "info: closed"


def test_a_loan_in_a_cycle_is_released_by_an_idle_process(start):
    methods = """
        import gc, consort_host.reaper
        consort_host.reaper._TICK_SECONDS = 0.01
        gc.set_threshold(0)
        def execute(self, requests):
            requests.append(requests)
            return [pb.InferenceResponse()]
    """
    process = start(methods, has_gpu=True)
    run(process, call(256))
    process.answer("describeMemory", DESCRIBED)
    process.result()
    assert released(process) == [256]


def test_a_fork_releases_nothing(start):
    methods = """
        def execute(self, requests):
            import os
            tensors = requests[0]._inputs
            if os.fork() == 0:
                tensors.clear()
                os._exit(len(gpu.events))
            return [pb.InferenceResponse(parameters={"status": os.wait()[1]})]
    """
    process = start(methods, has_gpu=True)
    run(process, call(256))
    process.answer("describeMemory", DESCRIBED)
    assert process.result()[1] == [{"parameters": {"status": 0}}]
    assert released(process) == [256]


def test_an_answer_that_is_never_read_is_released(start):
    methods = """
        def execute(self, requests):
            pb.InferenceRequest(inputs=[], model_name="other").exec(decoupled=True)
            return [pb.InferenceResponse()]
    """
    process = start(methods, has_gpu=True)
    process.run(2, "")
    (number, *_), detail = process.receive(CALL)
    assert detail["keepsOnGpu"]
    process.result()
    process.send(ANSWER, [number, FINAL, 1, *tensor(1, 512)], {"names": ["Y"], "lent": [0]})
    assert released(process) == [512]
    assert process.receive(READ)[0] == [number]
