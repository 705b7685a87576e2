import pytest
import triton_python_backend_utils as pb
from triton_python_backend_utils import testing

BOSS = """
import triton_python_backend_utils as pb
class TritonPythonModel:
    def initialize(self, args):
        self.seen = [pb.is_model_ready("step"), pb.is_model_ready("other")]
        for change in (pb.unload_model, pb.load_model):
            change("step")
            self.seen.append(pb.is_model_ready("step"))
    def execute(self, requests):
        pb.load_model("other")
"""


def test_fakes_are_loaded_and_unloaded(tmp_path):
    file = tmp_path / "boss" / "1" / "model.py"
    file.parent.mkdir(parents=True)
    file.write_text(BOSS)
    model = testing.Model(file, fakes={"step": lambda inputs: inputs})
    assert model.instance.seen == [True, False, False, True]
    with pytest.raises(pb.TritonModelException, match="no fake"):
        model.infer({})
