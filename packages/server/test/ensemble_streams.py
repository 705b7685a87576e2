"""Ensembles that stream, through Triton's client and with no empty finals. Run by ensemble-triton.test.ts."""

import json
import os
import time
import unittest
from urllib.request import urlopen

import numpy as np
from streams_journal import Journal
from tritonclient import grpc

journal = Journal(os.environ["JOURNAL"])
FULL = "queue full"


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.002)


def get(path):
    with urlopen(f"http://{os.environ['HTTP_ADDRESS']}/v2/{path}") as response:
        return json.load(response)


def successes(model):
    return get(f"models/{model}/stats")["model_stats"][0]["inference_stats"]["success"]["count"]


def items(x, count):
    return [100 * x + at + 1 for at in range(count)]


def whole(x, count):
    """What a stream gives whose last item has the final flag."""
    *others, last = items(x, count)
    return [*([value] for value in others), ([last], "final")]


class Stream:
    """One request on a stream of its own."""

    def __init__(self, model, x, count):
        self.x, self.count, self.heard = x, count, []
        self.client = grpc.InferenceServerClient(os.environ["GRPC_ADDRESS"])
        self.client.start_stream(self.hear)
        tensor = grpc.InferInput("X", [1], "FP32").set_data_from_numpy(np.array([x], np.float32))
        self.client.async_stream_infer(model, [tensor], parameters={"count": count})

    def hear(self, result, error):
        if error:
            self.heard.append(FULL if "Exceeds maximum queue size" in error.message() else error)
        elif result.get_response().parameters["triton_final_response"].bool_param:
            self.heard.append((result.as_numpy("Y").tolist(), "final"))
        else:
            self.heard.append(result.as_numpy("Y").tolist())

    def end(self, cancel=False):
        """All that it has heard once the server has ended it."""
        self.client.stop_stream(cancel)
        self.client.close()
        return self.heard


def slow_to_end(model, requests):
    """Starts streams of (x, count), whose last items stay in the last step."""
    for x, count in requests:
        journal.hold("last", items(x, count)[-1])
    return [Stream(model, x, count) for x, count in requests]


class Streams(unittest.TestCase):
    def setUp(self):
        journal.release_all()
        until(lambda: get("consort/memory")["requests"] == 0)
        journal.clear()
        self.before = {model: successes(model) for model in ("source", "source_of_4")}

    def assert_complete(self, streams, producer="source"):
        """Plays a consumer that is slower than its producer: a last item goes on once its stream's end is known."""
        for ended in range(1, len(streams) + 1):
            until(lambda ended=ended: successes(producer) - self.before[producer] >= ended)
            [stream] = [each for each in streams if each.x == journal.values(producer, "ended")[ended - 1]]
            journal.release("last", items(stream.x, stream.count)[-1])
        for stream in streams:
            self.assertEqual(stream.end(), whole(stream.x, stream.count))

    def test_a_queue_on_the_producer_refuses_whole_streams(self):
        journal.hold("source_of_4", 101)
        streams = slow_to_end("producer_queue", [(1, 8)])
        until(lambda: journal.values("source_of_4", "started"))
        streams += slow_to_end("producer_queue", [(x, 8) for x in range(2, 33)])
        until(lambda: sum(bool(stream.heard) for stream in streams) >= 27)
        refused = [stream for stream in streams if stream.heard]
        self.assertEqual([stream.end() for stream in refused], [[FULL]] * 27)
        journal.release("source_of_4", 101)
        self.assert_complete([stream for stream in streams if stream not in refused], "source_of_4")

    def overflow(self, model, slow, size):
        """Passes two of 32 items, keeps the third in `slow`, and fills its queue. Gives what is heard in the end."""
        values = items(1, 32)
        for value in values:
            journal.hold("source", value)
        journal.hold(slow, values[2])
        stream = Stream(model, 1, len(values))
        for at in range(2):
            journal.release("source", values[at])
            until(lambda at=at: len(stream.heard) > at)
        journal.release("source", values[2])
        until(lambda: values[2] in journal.values(slow, "entered"))
        for value in values[3 : 3 + size + 1]:
            journal.release("source", value)
        heard = stream.end()
        until(lambda: journal.values("source", "cancelled") and journal.values(slow, "cancelled"))
        self.assertEqual(journal.values("source", "sending"), values[: 3 + size + 1])
        self.assertEqual(journal.values(slow, "entered"), values[:3])
        self.setUp()
        return heard

    def test_a_queue_on_the_consumer_ends_the_stream_after_its_items(self):
        for _ in range(2):
            self.assertEqual(self.overflow("consumer_queue", "step_of_4", 4), [[101], [102], FULL])

    def test_a_queue_on_one_branch_ends_the_stream_after_its_items(self):
        for _ in range(2):
            self.assertEqual(self.overflow("branch_queue", "step_of_1", 1), [[202], [204], FULL])

    def test_streams_complete_under_each_limit(self):
        for model in "limit_1", "limit_4", "no_limit":
            for requests in [(1, 16)], [(x, 8) for x in range(1, 17)]:
                with self.subTest(model=model, streams=len(requests)):
                    self.setUp()
                    self.assert_complete(slow_to_end(model, requests))

    def test_requests_in_a_row_leak_no_permit(self):
        for x in range(1, 17):
            self.setUp()
            self.assert_complete(slow_to_end("limit_4", [(x, 8)]))
        self.setUp()
        # With the first of four items held, the producer can only end if all four permits are there.
        journal.hold("first", 101)
        streams = slow_to_end("limit_4", [(1, 4)])
        until(lambda: successes("source") > self.before["source"])
        journal.release("first", 101)
        self.assert_complete(streams)

    def test_a_cancellation_leaves_some_of_the_items(self):
        journal.hold("last", 102)
        stream = Stream("limit_4", 1, 32)
        until(lambda: stream.heard and 102 in journal.values("last", "entered"))
        first, error = stream.end(cancel=True)
        self.assertEqual((first, error.status()), ([101], "StatusCode.CANCELLED"))
        until(lambda: journal.values("source", "cancelled") and journal.values("last", "cancelled"))


unittest.main()
