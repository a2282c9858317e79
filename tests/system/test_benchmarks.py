"""The benchmarks run stages without DVC, so they must keep up with the graph."""

from benchmarks.harness import prepare, run_stage
from pipeline.models.stored import TrainedModel
from stages import paths

from ..helpers import TINY


def test_a_system_trains_in_the_benchmarks_workspace(tmp_path):
    prepare(tmp_path, *TINY, "systems=[nmt]", "pretrain.epochs=0")
    run_stage(tmp_path, "finetune", "nmt-1")
    assert TrainedModel.load(tmp_path / "runs/models/nmt-1").summary["selected"]["update"] > 0
    assert (tmp_path / paths.MODELS / "nmt-1" / "model.json").exists()
