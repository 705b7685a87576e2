"""Fan-out, conditions and one-shot outputs, through Triton's client. Run by pipelines.test.ts."""

import os
import unittest

import numpy as np
from tritonclient import grpc, http
from tritonclient.utils import InferenceServerException, np_to_triton_dtype


def inputs(protocol, **arrays):
    return [
        protocol.InferInput(name, list(array.shape), np_to_triton_dtype(array.dtype)).set_data_from_numpy(array)
        for name, array in arrays.items()
    ]


class Pipelines(unittest.TestCase):
    def setUp(self):
        self.http = http.InferenceServerClient(os.environ["HTTP_ADDRESS"])
        self.grpc = grpc.InferenceServerClient(os.environ["GRPC_ADDRESS"])
        self.addCleanup(self.http.close)
        self.addCleanup(self.grpc.close)
        self.clients = (http, self.http), (grpc, self.grpc)

    def test_json_shows_the_fields(self):
        [step] = self.http.get_model_config("chosen")["ensemble_scheduling"]["step"]
        self.assertEqual((step["for_each"], step["when"], step["otherwise"]), (["X"], "FLAG", {"Y": "X"}))
        self.assertEqual(self.http.get_model_config("padded")["dynamic_batching"]["pad"][0]["input"], "X")

    def test_protobuf_skips_the_fields(self):
        [step] = self.grpc.get_model_config("chosen").config.ensemble_scheduling.step
        self.assertEqual((step.model_name, dict(step.input_map)), ("add", {"X": "X"}))
        batching = self.grpc.get_model_config("padded", as_json=True)["config"]["dynamic_batching"]
        self.assertEqual(batching["max_queue_delay_microseconds"], "7")
        self.assertNotIn("pad", batching)

    def test_any_number_of_rows_and_slices(self):
        for protocol, client in self.clients:
            for rows, slices in (0, 0), (1, 0), (3, 0), (1, 1), (1, 100), (100, 1), (7, 5):
                with self.subTest(protocol=protocol.__name__, rows=rows, slices=slices):
                    x = np.arange(rows * slices, dtype=np.float32).reshape(rows, slices, 1)
                    flag = (np.arange(rows) % 3 != 1).reshape(rows, 1)
                    y = client.infer("chosen", inputs(protocol, X=x, FLAG=flag)).as_numpy("Y")
                    np.testing.assert_array_equal(y, x + flag[:, :, None], strict=True)

    def test_the_ensemble_keeps_its_own_limit(self):
        for protocol, client in self.clients:
            arrays = {"X": np.zeros((101, 1, 1), np.float32), "FLAG": np.zeros((101, 1), bool)}
            with self.assertRaisesRegex(InferenceServerException, "batch-size must be <= 100 for model 'chosen'"):
                client.infer("chosen", inputs(protocol, **arrays))

    def test_a_one_shot_output_goes_with_the_first_response(self):
        for count, due in (0, [{"ONCE": 1}]), (3, [{"ONCE": 4, "Y": 1}, {"Y": 2}, {"Y": 3}]):
            self.assertEqual(self.stream("counted", X=np.array([[count]], np.float32)), due)

    def stream(self, model, **arrays):
        heard = []
        self.grpc.start_stream(lambda result, error: heard.append(error or result))
        self.grpc.async_stream_infer(model, inputs(grpc, **arrays))
        self.grpc.stop_stream()
        return [{out.name: each.as_numpy(out.name).item() for out in each.get_response().outputs} for each in heard]


if __name__ == "__main__":
    unittest.main()
