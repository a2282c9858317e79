"""An edit or a setting changes the plans of the stages that it can affect, and no others."""

import json
import re
import shutil
import sys

import pytest

from pipeline.config.params import parse_yaml
from pipeline.config.registry import VARIANTS
from stages import plans as planning

from ..helpers import LEARNERS, ROOT, settings, shell

ALL = "describe", "systems=[nmt,vmmt_f,vmmt_c]"
TRANSLATING = {f"translate/{name}" for name in ("nmt", "vmmt_f", "vmmt_c", *VARIANTS)}


def of(*systems):
    return {f"{stage}/{name}-1" for name in systems for stage in ("pretrain", "finetune")} | {
        f"translate/{name}" for name in systems
    }


def changed(before, after):
    return {name for name in before | after if before.get(name) != after.get(name)}


@pytest.fixture
def code(tmp_path, monkeypatch):
    """A copy of the code, which the plans are then made of."""
    for part in ("pipeline", "stages"):
        shutil.copytree(ROOT / part, tmp_path / part, ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(planning, "ROOT", tmp_path)
    for name in ("system_file", "backbone_file"):
        find = getattr(planning, name)
        monkeypatch.setattr(planning, name, lambda n, f=find: tmp_path / f(n).relative_to(ROOT))
    return tmp_path


def touched_by(code, file):
    before = planning.plans(params := settings(*ALL))
    with (code / file).open("a") as opened:
        opened.write("\n")
    return changed(before, planning.plans(params))


@pytest.mark.parametrize(
    ("file", "stages"),
    [
        ("pipeline/models/systems/vmmt_c.py", of("vmmt_c")),
        ("pipeline/models/latent.py", of("vmmt_f", "vmmt_c")),
        ("pipeline/models/systems/gated.py", set()),
        ("pipeline/report/page.css", {"report"}),
        ("pipeline/cli/translate.py", set()),
        ("pipeline/translator.py", TRANSLATING),
        ("pipeline/translating/checks.py", TRANSLATING),
        ("pipeline/teaching/lessons.py", set()),
        ("pipeline/models/backbones/lstm.py", set()),
        ("pipeline/vision/extract.py", {"features", *TRANSLATING}),
        ("pipeline/corpora/sample.py", {"corpus"}),
        ("pipeline/evaluation/beer.py", {"evaluate"}),
    ],
)
def test_an_edit_reaches_the_stages_that_run_it(code, file, stages):
    assert touched_by(code, file) - ({"report"} - stages) == stages


@pytest.mark.parametrize("file", ["models/describer.py", "training/describe.py"])
def test_editing_the_description_models_retrains_no_translator(code, file):
    stages = touched_by(code, f"pipeline/{file}")
    assert {"describe/mlm-1", "describe_source/1/lm"} <= stages
    assert not stages & {"reverse", *of("nmt", "vmmt_f", "vmmt_c")}


def test_editing_a_kernel_retrains(code):
    assert {"reverse", *of("nmt")} <= touched_by(code, "pipeline/ops/kernels/softmax.cpp")


def test_a_stage_is_fingerprinted_with_every_module_that_it_loads(everything, tmp_path):
    """Checked against what Python really imported."""
    folder = shutil.copytree(everything, tmp_path / "copy")
    script = """
import json, sys
from stages import finetune
finetune.main("vmmt_c-1")
print(json.dumps([m.__file__ for name, m in sys.modules.items() if name.startswith(("pipeline", "stages"))]))
"""
    loaded = json.loads(shell(folder, sys.executable, "-c", script).stdout.splitlines()[-1])
    imports = planning.Imports(folder, [folder / "pipeline/config", folder / "pipeline/planning"])
    named = "systems/vmmt_c.py", "backbones/transformer.py"
    roots = folder / "stages/finetune.py", *(folder / "pipeline/models" / name for name in named)
    assert len(loaded) > 40
    assert {f for f in loaded if not re.search("/config/|/planning/", f)} <= set(
        map(str, imports.reached(*roots))
    )


@pytest.mark.parametrize(
    ("change", "stages"),
    [
        ("training.checkpoint_seconds=1", set()),
        ("training.cuda_graphs=false", set()),
        ("training.device=cuda", set()),
        ("features.batch_size=3", set()),
        ("corpus.mask=colours", {"mask", "evaluate", "report"}),
        ("features.grid=2", {"features", "report"}),
        ("attention.heads=1", {"report"}),
        ("systems=[nmt,vmmt_f,vmmt_c,gated]", of("gated") | {"images", "evaluate", "report"}),
    ],
)
def test_a_setting_reaches_the_stages_that_read_it(change, stages):
    assert changed(planning.plans(settings()), planning.plans(settings(change))) == stages


def test_the_teachers_settings_and_captions_reach_only_what_reads_them(tmp_path):
    (captions := tmp_path / "captions.txt").write_text("A dog.")
    teaching = "teacher.epochs=1", f"teacher.captions={captions}"
    before = planning.plans(settings(*teaching))
    for change, stage in (("teacher.lr=1", "teach/1"), ("teacher.beam=2", "distil")):
        assert changed(before, planning.plans(settings(*teaching, change))) == {stage, "report"}
    captions.write_text("A cat.")
    assert changed(before, planning.plans(settings(*teaching))) == {"corpus"}


def test_a_weights_file_is_watched(tmp_path):
    (weights := tmp_path / "resnet.pt").write_bytes(b"1")
    before = planning.plans(params := settings(f"features.weights={weights}"))
    weights.write_bytes(b"2")
    assert changed(before, planning.plans(params)) == {"features"}


def test_every_stage_of_the_graph_depends_on_its_plan():
    stages = parse_yaml((ROOT / "dvc.yaml").read_text(), "dvc.yaml")["stages"]
    names = planning.plans(settings("describe", f"systems=[{','.join(LEARNERS)}]"))
    found = [
        re.match(r"runs/settings/(\w+)", stage.get("do", stage)["deps"][0])[1]
        for name, stage in stages.items()
        if name != "configure"
    ]
    assert set(found) == {name.split("/")[0] for name in names}
