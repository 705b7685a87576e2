"""Ensembles that answer once, through Triton's client. Run by ensemble-triton.test.ts."""

import os
import unittest

import numpy as np
from tritonclient import grpc, http


def operands(rows):
    return np.random.default_rng(rows).integers(-(2**28), 2**28, (2, rows, 16), np.int32)


def inputs(protocol, arrays):
    named = zip(["INPUT0", "INPUT1"], arrays)
    return [protocol.InferInput(name, list(array.shape), "INT32").set_data_from_numpy(array) for name, array in named]


class Answers(unittest.TestCase):
    def setUp(self):
        self.http = http.InferenceServerClient(os.environ["HTTP_ADDRESS"])
        self.grpc = grpc.InferenceServerClient(os.environ["GRPC_ADDRESS"])
        self.addCleanup(self.http.close)
        self.addCleanup(self.grpc.close)

    def stream(self, model, arrays, requests):
        """The answers on one stream to `requests`, each of which is a request's options."""
        heard = []
        self.grpc.start_stream(lambda result, error: heard.append((result, error)))
        for options in requests:
            self.grpc.async_stream_infer(model, inputs(grpc, arrays), **options)
        self.grpc.stop_stream()
        self.assertEqual([error for _, error in heard], [None] * len(requests))
        return [result for result, _ in heard]

    def each_way(self, model, arrays, names):
        """The answers over HTTP, a gRPC call and a gRPC stream."""
        for protocol, client in (http, self.http), (grpc, self.grpc):
            outputs = [protocol.InferRequestedOutput(name) for name in names]
            yield client.infer(model, inputs(protocol, arrays), outputs=outputs)
        yield from self.stream(model, arrays, [{"outputs": outputs}])

    def count_successes(self):
        """Gives a function that tells how many requests each version has served since."""

        def now():
            versions = self.grpc.get_inference_statistics("arithmetic").model_stats
            return {each.version: each.inference_stats.success.count for each in versions}

        before = now()
        return lambda: {version: count - before[version] for version, count in now().items()}

    def test_six_steps_on_two_versions(self):
        successes = self.count_successes()
        for left, right in operands(1), operands(8):
            for result in self.each_way("add_sub", (left, right), ["OUTPUT0", "OUTPUT1"]):
                np.testing.assert_array_equal(result.as_numpy("OUTPUT0"), left + right, strict=True)
                np.testing.assert_array_equal(result.as_numpy("OUTPUT1"), left - right, strict=True)
        self.assertEqual(successes(), {"1": 18, "2": 18})

    def test_one_output_runs_only_its_steps(self):
        successes = self.count_successes()
        left, right = operands(8)
        for result in self.each_way("add_sub", (left, right), ["OUTPUT0"]):
            np.testing.assert_array_equal(result.as_numpy("OUTPUT0"), left + right)
            self.assertIsNone(result.as_numpy("OUTPUT1"))
        self.assertEqual(successes(), {"1": 0, "2": 9})

    def test_sequence_flags_come_back_from_a_stateless_ensemble(self):
        flags = [(True, False), (False, False), (False, True)]
        requests = [{"sequence_id": 7, "sequence_start": start, "sequence_end": end} for start, end in flags]
        heard = [result.get_response().parameters for result in self.stream("add_sub", operands(1), requests)]
        self.assertEqual(
            [(each["sequence_start"].bool_param, each["sequence_end"].bool_param) for each in heard], flags
        )
        self.assertEqual([each["sequence_id"].int64_param for each in heard], [7, 7, 7])

    def test_an_output_that_a_step_leaves_out_is_absent(self):
        left, right = operands(1)
        for result in self.each_way("partial", (left, right), ["OUTPUT0", "OUTPUT1"]):
            np.testing.assert_array_equal(result.as_numpy("OUTPUT0"), left + right)
            self.assertIsNone(result.as_numpy("OUTPUT1"))


unittest.main()
