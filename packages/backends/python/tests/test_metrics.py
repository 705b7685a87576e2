import pytest
import triton_python_backend_utils as pb
from triton_python_backend_utils import testing

F = pb.MetricFamily


def metric(kind, **options):
    return F(f"a_{kind.name}", "About", kind).Metric(**options)


@pytest.mark.parametrize(
    ("action", "phrase"),
    [
        (lambda: metric(F.COUNTER).increment(-1), "incremented monotonically"),
        (lambda: metric(F.COUNTER).increment(float("nan")), "incremented monotonically"),
        (lambda: metric(F.COUNTER).set(1), "COUNTER does not support Set"),
        (lambda: metric(F.GAUGE).observe(1), "GAUGE does not support Observe"),
        (lambda: metric(F.HISTOGRAM, buckets=[1]).value(), "does not support Value"),
        (lambda: metric(F.HISTOGRAM, buckets=[1]).increment(1), "does not support Increment"),
        (lambda: metric(F.HISTOGRAM), "Missing required buckets"),
        (lambda: metric(F.GAUGE, buckets=[1]), "Unexpected buckets"),
        (lambda: metric(F.HISTOGRAM, buckets=[1, 1]), "strictly sorted"),
        (lambda: metric(F.HISTOGRAM, buckets=range(129)), "over 128 buckets"),
        (lambda: metric(F.HISTOGRAM, buckets=[], labels={"le": "1"}), "Invalid label name"),
        (lambda: metric(F.GAUGE, labels={"a b": "1"}), "Invalid label name"),
        (lambda: metric(F.GAUGE, labels={"a": 1}), "must be a str"),
        (lambda: metric(F.GAUGE, labels={"a": "b" * 3000}), "over 2048 characters"),
        (lambda: F("a b", "", F.GAUGE), "Invalid metric name"),
        (lambda: F("nv_inference_count", "", F.GAUGE), "server's own"),
        (lambda: [F("twice", "", F.GAUGE), F("twice", "", F.COUNTER)], "different type"),
    ],
)
def test_errors(action, phrase):
    with pytest.raises(pb.TritonModelException, match=phrase):
        action()


def test_a_series_is_shared_and_goes_with_its_last_holder():
    family = F("shared", "", F.GAUGE)
    one, other = family.Metric({"a": "1", "b": "2"}), family.Metric({"b": "2", "a": "1", "c": ""})
    one.set(5)
    other.increment(-2)
    assert one.value() == 3
    del one, other
    assert family.Metric({"a": "1", "b": "2"}).value() == 0


def test_each_model_under_test_counts_alone(tmp_path):
    path = tmp_path / "counting" / "1" / "model.py"
    path.parent.mkdir(parents=True)
    path.write_text("""
import triton_python_backend_utils as pb
class TritonPythonModel:
    def initialize(self, args):
        self.seen = pb.MetricFamily("seen", "", pb.MetricFamily.COUNTER).Metric()
    def execute(self, requests):
        self.seen.increment(len(requests))
        return [pb.InferenceResponse([]) for _ in requests]
""")
    with testing.Model(path) as used, testing.Model(path) as unused:
        used.infer({})
        assert (used.instance.seen.value(), unused.instance.seen.value()) == (1, 0)
