"""What Triton's client does over gRPC alone. Run by triton-client.test.ts."""

import asyncio
import queue
import unittest

import numpy as np
from google.protobuf import descriptor_pool, empty_pb2, json_format, unknown_fields
from grpc import insecure_channel
from triton_client import GRPC_ADDRESS, HTTP_ADDRESS, grpc_parameters
from tritonclient import grpc, http
from tritonclient.grpc import aio, model_config_pb2, service_pb2
from tritonclient.utils import InferenceServerException


def x(value):
    return [grpc.InferInput("X", [1, 1], "FP32").set_data_from_numpy(np.full((1, 1), value, np.float32))]


def summary(result):
    """The id, Y and the final flag."""
    y = result.as_numpy("Y")
    return result.get_response().id, None if y is None else y.item(), grpc_parameters(result)["triton_final_response"]


def field(message, number):
    """Reads a message with no schema, so that ours is not checked against itself."""
    fields = unknown_fields.UnknownFieldSet(empty_pb2.Empty.FromString(message))
    return [each.data for each in fields if each.field_number == number]


class GrpcAlone(unittest.TestCase):
    def setUp(self):
        self.client = grpc.InferenceServerClient(GRPC_ADDRESS)
        self.addCleanup(self.client.close)
        self.heard = queue.Queue()

    def start_stream(self, **options):
        self.client.start_stream(lambda result, error: self.heard.put(error or summary(result)), **options)

    def stop_stream(self):
        self.client.stop_stream()
        return list(self.heard.queue)

    def test_a_stream_ends_after_its_answers(self):
        self.start_stream(compression_algorithm="gzip")
        for index in range(3000):
            self.client.async_stream_infer("add", x(index), request_id=str(index))
        self.assertEqual(self.stop_stream(), [(str(index), index + 1, True) for index in range(3000)])

    def test_empty_final_responses(self):
        for enabled, last in (False, []), (True, [("a", None, True)]):
            self.heard = queue.Queue()
            self.start_stream()
            self.client.async_stream_infer("count", x(2), request_id="a", enable_empty_final_response=enabled)
            self.assertEqual(self.stop_stream(), [("a", 1, False), ("a", 2, False), *last])

    def test_an_error_leaves_the_stream_open(self):
        self.start_stream()
        self.client.async_stream_infer("missing", x(1))
        self.client.async_stream_infer("add", x(1))
        error, answer = self.stop_stream()
        self.assertRegex(error.message(), "missing")
        self.assertEqual((error.status(), answer), (None, ("", 2, True)))

    def test_triton_grpc_error(self):
        self.start_stream(headers={"triton_grpc_error": "true"})
        self.client.async_stream_infer("count", x(1), parameters={"fail": True})
        self.assertEqual(self.heard.get(), ("", 1, False))
        self.assertEqual(self.heard.get().status(), "StatusCode.INTERNAL")

    def test_cancelling_a_stream(self):
        self.start_stream()
        self.client.async_stream_infer("count", x(np.inf))
        self.assertEqual(self.heard.get(), ("", 1, False))
        self.client.stop_stream(cancel_requests=True)
        self.assertIn("CANCELLED", self.heard.queue[-1].status())

    def test_aio_stream(self):
        async def requests():
            yield {"model_name": "count", "inputs": x(5000)}

        async def run():
            async with aio.InferenceServerClient(GRPC_ADDRESS) as client:
                return [summary(result)[1] async for result, _ in client.stream_infer(requests())]

        self.assertEqual(asyncio.run(run()), list(range(1, 5001)))

    def test_a_deadline_that_is_far_away(self):
        self.start_stream(stream_timeout=30 * 24 * 3600)
        self.client.async_stream_infer("count", x(500))
        self.assertEqual(self.stop_stream()[-1], ("", 500, False))

    def test_configs_are_those_of_http(self):
        with http.InferenceServerClient(HTTP_ADDRESS) as other:
            for model in "ensemble_add_sub", "adder", "echo", "count":
                expected = json_format.ParseDict(other.get_model_config(model), model_config_pb2.ModelConfig())
                self.assertEqual(self.client.get_model_config(model).config, expected)

    def test_refusals(self):
        too_large = grpc.InferInput("UINT8", [96 << 20], "UINT8").set_data_from_numpy(np.zeros(96 << 20, np.uint8))
        cases = [
            (lambda: self.client.is_model_ready("missing"), "NOT_FOUND.*missing"),
            (lambda: self.client.infer("echo", [too_large]), "RESOURCE_EXHAUSTED"),
            (self.client.unregister_cuda_shared_memory, "UNIMPLEMENTED.*Client shared memory is disabled"),
        ]
        for call, message in cases:
            self.assertRaisesRegex(InferenceServerException, message, call)

    def test_health(self):
        with insecure_channel(GRPC_ADDRESS) as channel:
            self.assertEqual(field(channel.unary_unary("/grpc.health.v1.Health/Check")(b""), 1), [1])

    def test_reflection(self):
        for version in "v1", "v1alpha":
            with insecure_channel(GRPC_ADDRESS) as channel:
                ask = channel.stream_stream(f"/grpc.reflection.{version}.ServerReflection/ServerReflectionInfo")
                [listing] = ask(iter([b"\x3a\x00"]))
                names = [field(service, 1)[0] for service in field(field(listing, 6)[0], 1)]
                pool = descriptor_pool.DescriptorPool()
                for answer in ask(bytes([0x22, len(name)]) + name for name in names):
                    pool.AddSerializedFile(field(field(answer, 4)[0], 1)[0])
            ours = pool.FindServiceByName("inference.GRPCInferenceService").methods
            theirs = service_pb2.DESCRIPTOR.services_by_name["GRPCInferenceService"].methods
            self.assertCountEqual(*([(m.name, m.input_type.full_name) for m in methods] for methods in (ours, theirs)))
            self.assertTrue(pool.FindServiceByName("grpc.health.v1.Health"))


if __name__ == "__main__":
    unittest.main()
