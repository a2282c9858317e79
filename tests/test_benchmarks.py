"""The benchmarks run stages without DVC, so they must keep up with the graph."""

from benchmarks.harness import prepare, run_stage
from stages import paths

from .helpers import TINY


def test_a_system_trains_in_the_benchmarks_workspace(tmp_path):
    prepare(tmp_path, *TINY, "systems=[nmt]", "pretrain.epochs=0")
    assert run_stage(tmp_path, "finetune", "nmt-1")["megabytes"] > 100
    assert (tmp_path / paths.MODELS / "nmt-1" / "model.json").exists()
