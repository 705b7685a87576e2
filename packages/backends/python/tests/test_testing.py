import asyncio
import json
import textwrap

import numpy as np
import pytest
import triton_python_backend_utils as pb
from triton_python_backend_utils import testing

ONE = {"X": np.ones(1)}

CALLER = """
{}def execute(self, requests):
    call = pb.InferenceRequest(inputs=requests[0].inputs(), model_name="other", requested_output_names=["Y"])
    return [{}]
"""
SYNC, ASYNC = CALLER.format("", "call.exec()"), CALLER.format("async ", "await call.async_exec()")


@pytest.fixture
def write(tmp_path):
    def write(methods, name="m", head="", files=()):
        source = f"import numpy as np, triton_python_backend_utils as pb\n{head}\nclass TritonPythonModel:\n"
        source += textwrap.indent(textwrap.dedent(methods), "    ")
        for path, text in {"1/model.py": source, **dict(files)}.items():
            (tmp_path / name / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name / path).write_text(text)
        return tmp_path / name / "1/model.py"

    return write


def test_the_lifecycle(write):
    path = write("""
        @staticmethod
        def auto_complete_config(config):
            config.add_output({"name": "Y", "data_type": "TYPE_FP32", "dims": [1]})
            return config
        def initialize(self, args):
            self.args, self.directory = args, pb.get_model_dir()
        def execute(self, requests):
            self.request = requests[0]
            return [pb.InferenceResponse([pb.Tensor("Y", np.array(["é"], object))])]
        def finalize(self):
            self.is_finalized = True
    """)
    with testing.Model(path, {"max_batch_size": 4}) as model:
        args = model.instance.args
        assert (args["model_name"], args["model_version"], args["model_repository"]) == ("m", "1", str(path.parents[1]))
        assert json.loads(args["model_config"])["max_batch_size"] == 4
        assert model.instance.directory == str(path.parent)
        result = model.infer({"X": np.array(["a"], object)}, request_id="r", parameters={"p": 0.5}, cancelled=True)
        assert result["Y"].tolist() == ["é".encode()]
        seen = model.instance.request
        assert (seen.request_id(), seen.parameters(), seen.is_cancelled()) == ("r", '{"p":0.5}', True)
        assert (seen.inputs()[0].as_numpy().tolist(), seen.requested_output_names()) == ([b"a"], {"Y"})
    assert model.instance.is_finalized


@pytest.mark.parametrize("methods", [SYNC, ASYNC])
def test_calls_go_to_fakes(write, methods):
    model = testing.Model(write(methods), fakes={"other": lambda inputs: {"Y": inputs["X"] + 1, "Z": inputs["X"]}})
    assert model.infer(ONE) == {"Y": [2]}
    [response] = asyncio.run(model.execute_async([testing.request(ONE)]))
    assert testing.outputs(response) == {"Y": [2]}
    assert [call.requested_output_names() for call in model.calls] == [{"Y"}, {"Y"}]


def test_a_fake_may_be_another_model_or_fail_or_be_missing(write):
    busy = pb.InferenceResponse(error=pb.TritonError("busy", pb.TritonError.UNAVAILABLE))
    inner = testing.Model(write(SYNC, "inner"), fakes={"other": lambda inputs: {"Y": inputs["X"] * 3}})
    outer = write(SYNC)
    assert testing.Model(outer, fakes={"other": inner.infer}).infer(ONE) == {"Y": [3]}
    assert testing.Model(outer, fakes={"other": lambda _: busy}).execute([testing.request(ONE)]) == [busy]
    with pytest.raises(pb.TritonModelException, match="no fake for model 'other'"):
        testing.Model(outer).infer(ONE)


def test_models_with_helpers_of_the_same_name_do_not_mix(write):
    methods = """
        def execute(self, requests):
            return [pb.InferenceResponse([pb.Tensor("Y", np.array([near.N, far.N, deep.N]))])]
    """
    models = []
    for n in (1, 2):
        files = dict.fromkeys(["1/near.py", "far.py", "1/lib/deep.py"], f"N = {n}")
        models.append(
            testing.Model(write(methods, f"m{n}", "from . import near; import far; from lib import deep", files))
        )
    assert [model.infer(ONE)["Y"].tolist() for model in models] == [[1, 1, 1], [2, 2, 2]]


def test_the_servers_rules_hold(write):
    with pytest.raises(pb.TritonModelException, match="let go of the request"):
        testing.Model(write("def execute(self, requests): return [None]", "silent")).infer(ONE)
    with pytest.raises(ZeroDivisionError):
        testing.Model(write("def execute(self, requests): 1 / 0", "broken")).infer(ONE)
    early = "def initialize(self, args): pb.InferenceRequest(inputs=[], model_name='other').exec()" + SYNC
    with pytest.raises(pb.TritonModelException, match="only supported during"):
        testing.Model(write(early, "early"))


DECOUPLED = {"model_transaction_policy": {"decoupled": True}}
COUNT = """
{0}def produce(self, sender, count):
    value = np.zeros(1)
    while value[0] < count and not sender.is_cancelled():
        {1}(pb.InferenceResponse([pb.Tensor("Y", value)]))
        value += 1
    self.was_cancelled = sender.is_cancelled()
    sender.send(flags=pb.TRITONSERVER_RESPONSE_COMPLETE_FINAL)
{0}def execute(self, requests):
    import asyncio, threading
    work = (requests[0].get_response_sender(), requests[0].inputs()[0].as_numpy()[0])
    {2}
"""
COUNTERS = [
    COUNT.format("", "sender.send", "self.produce(*work)"),
    COUNT.format("", "sender.send", "threading.Thread(target=self.produce, args=work).start()"),
    COUNT.format("async ", "await sender.async_send", "self.task = asyncio.create_task(self.produce(*work))"),
]


@pytest.mark.parametrize("methods", COUNTERS)
def test_a_decoupled_model_streams_until_it_ends_or_is_closed(write, methods):
    model = testing.Model(write(methods), DECOUPLED)
    assert list(model.stream({"X": np.array([3])})) == [{"Y": [0]}, {"Y": [1]}, {"Y": [2]}]
    assert not model.instance.was_cancelled
    endless = model.stream({"X": np.array([np.inf])})
    assert next(endless) == {"Y": [0]}
    endless.close()
    assert model.instance.was_cancelled
    with pytest.raises(pb.TritonModelException, match="use `stream`"):
        model.infer(ONE)


@pytest.mark.parametrize(
    "body, error, message",
    [
        ("pass", pb.TritonModelException, "without sending the final flag"),
        ("return []", pb.TritonModelException, "must return None"),
        ("1 / 0", ZeroDivisionError, "division"),
        ("[requests[0].get_response_sender().send(flags=1) for _ in '12']", pb.TritonModelException, "been closed"),
    ],
)
def test_the_rules_of_streams_hold(write, body, error, message):
    with pytest.raises(error, match=message):
        list(testing.Model(write(f"def execute(self, requests): {body}"), DECOUPLED).stream(ONE))


def test_a_model_that_is_not_decoupled_may_send_later(write):
    methods = """
        def execute(self, requests):
            import threading
            response = pb.InferenceResponse(requests[0].inputs())
            threading.Thread(target=requests[0].get_response_sender().send, args=(response,)).start()
    """
    assert testing.Model(write(methods)).infer(ONE) == {"X": [1]}


def test_a_fake_may_stream(write):
    path = write("""
        async def execute(self, requests):
            call = pb.InferenceRequest(inputs=requests[0].inputs(), model_name="other")
            self.seen, responses = [], await call.async_exec(decoupled=True)
            async for each in responses:
                self.seen.append(each.error().code() if each.has_error() else len(each.output_tensors()))
                if len(self.seen) == 4:
                    responses.cancel()
            return [call.exec()]
    """)
    inner = testing.Model(write(COUNTERS[0], "inner"), DECOUPLED)
    model = testing.Model(path, fakes={"other": inner.stream})
    for count, seen in ((2, [1, 1, 0]), (np.inf, [1, 1, 1, 1, pb.TritonError.CANCELLED])):
        with pytest.raises(pb.TritonModelException, match="call it with `decoupled=True`"):
            model.infer({"X": np.array([count])})
        assert model.instance.seen == seen
    assert inner.instance.was_cancelled


@pytest.mark.parametrize("kind", ["", "async "])
def test_a_rescheduled_request_runs_again(write, kind):
    path = write(f"""
        seen = []
        {kind}def execute(self, requests):
            [request] = requests
            self.seen.append((request.flags(), pb.get_input_tensor_by_name(request, "S").as_numpy().item()))
            if len(self.seen) == 3:
                return [pb.InferenceResponse(request.inputs()[:1])]
            request.set_release_flags(pb.TRITONSERVER_REQUEST_RELEASE_RESCHEDULE)
            return [None]
    """)
    start = {"name": "S", "control": [{"kind": "CONTROL_SEQUENCE_START", "int32_false_true": [5, 6]}]}
    model = testing.Model(path, {"sequence_batching": {"iterative_sequence": True, "control_input": [start]}})
    inputs = {**ONE, "S": np.array([6], np.int32)}
    assert model.infer(inputs, flags=1) == ONE
    assert model.instance.seen == [(1, 6), (0, 5), (0, 5)]
    with pytest.raises(pb.TritonModelException, match="iterative_sequence: true"):
        testing.Model(path).infer(inputs)
