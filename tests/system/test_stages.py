"""What the stages hand to each other."""

import json
import shutil
import sys
from dataclasses import replace
from statistics import geometric_mean

import pytest
import torch

from pipeline.corpora.split import Split
from pipeline.data.pairs import Pairs
from pipeline.decoding.search import search
from pipeline.models.ensemble import load_models
from pipeline.models.stored import TrainedModel
from pipeline.planning.presets import write_params
from pipeline.support.errors import InputError
from pipeline.support.files import read_json, read_lines, write_lines
from pipeline.text.tokenizers import MOSES
from pipeline.training import job
from pipeline.vision.inventory import Inventory

from ..helpers import (
    CPU,
    SHARED,
    TINY,
    make_workspace,
    needs_java,
    needs_shared,
    run_stages,
    shell,
    stage_commands,
)

LANGUAGES = "en", "de"
TEXT = "configure", "corpus", "tokenize", "bpe"


@pytest.fixture
def copy(everything, tmp_path):
    return shutil.copytree(everything, tmp_path / "copy")


def test_a_synthetic_pair_keeps_its_caption_and_image(everything):
    mono, synthetic = (
        Split.read(everything / "data" / name, "mono", LANGUAGES) for name in ("bpe", "synthetic")
    )
    assert (synthetic.target, synthetic.images) == (mono.target, mono.images)
    assert mono.images == [f"train-{i}.png" for i in range(6) for _ in range(8)]


def test_back_translations_are_the_reverse_models_in_order(tmp_path):
    folder = make_workspace(
        tmp_path / "x",
        *TINY,
        "reverse.epochs=40",
        "reverse.validate_every=40",
        "training.precision=fp32",
    )
    run_stages(folder, *TEXT, "train_reverse", "backtranslate")
    model, synthetic = (
        TrainedModel.load(folder / "runs/reverse"),
        Split.read(folder / "data/synthetic", "mono", LANGUAGES),
    )
    found = search(
        model.system, Pairs([model.vocabulary.encode(line) for line in synthetic.target], None, CPU)
    )
    assert synthetic.source == [model.vocabulary.decode(best.ids) for (best,) in found]
    assert len(set(synthetic.source)) > 3


def test_systems_start_from_their_teacher_and_learn_from_all_teachers(copy, monkeypatch):
    gold, val = (read_lines(copy / f"data/corpus/training/{name}.en") for name in ("train", "val"))
    new = ["A child sees a ball.", "A woman.", "There is someone."]
    write_lines(copy / "captions.txt", [new[0], gold[0], val[0], *new[1:]])
    teaching = "teacher.epochs=8", "teacher.validate_every=8", "teacher.captions=captions.txt"
    still = "pretrain.lr=1e-12", "training.precision=fp32"
    write_params(copy, [*TINY, "seeds=[1,2]", *teaching, *still])
    run_stages(copy, "configure", "corpus", "teach 1", "teach 2", "distil")
    teachers = load_models([copy / "runs/teachers" / seed for seed in "12"])
    pairs = Split.read(copy / "data/distilled", "mono", LANGUAGES)
    assert list(map(MOSES.join, pairs.source)) == [line.lower().replace(".", " .") for line in new]
    found = search(
        teachers.system, Pairs([*map(teachers.vocabulary.encode, pairs.source)], None, CPU)
    )
    assert pairs.target == [teachers.vocabulary.decode(best.ids) for (best,) in found]

    sizes, fit = [], job.fit
    monkeypatch.setattr(job, "fit", lambda *a: sizes.extend(map(len, a[2].groups)) or fit(*a))
    run_stages(copy, "pretrain vmmt_f-2")
    assert sizes == [len(gold), 48, len(new)]
    started = TrainedModel.load(copy / "runs/pretrained/vmmt_f-2").system
    ours, *theirs = (s.backbone.output_layer()[0] for s in (started, *teachers.system.members))
    assert [torch.allclose(ours, one, atol=1e-6) for one in theirs] == [False, True]


def test_all_eleven_systems_are_scored_over_their_seeds(everything):
    files = {path.stem: read_json(path) for path in (everything / "metrics/val").iterdir()}
    assert len(files) == 11
    assert all({"bleu", "bleu_std", "chrf3"} <= scores.keys() for scores in files.values())

    def having(key):
        return {name for name, scores in files.items() if key in scores}

    assert having("kl") == {"vmmt_f", "vmmt_c", "model_g"}
    assert having("p_value") == files.keys() - {"nmt"}
    assert having("perplexity") == {"mlm", "lm_lm", "mlm_mlm", "lm_mlm", "mlm_lm"}
    assert having("bleu_wrong_image") == having("perplexity") - {"lm_lm"} | {"gated"}
    assert having("bleu_crosslingual") == having("perplexity") - {"mlm"}


def test_an_ensemble_of_all_its_systems_seeds_is_one_more_result(copy):
    write_params(copy, [*TINY, "systems=[nmt,gated]", "seeds=[1,2]", "ensemble=[nmt,gated]"])
    run_stages(copy, "ensemble", "evaluate", "report")
    assert list(read_json(copy / "metrics/val/ensemble.json")) == [
        "bleu",
        "chrf3",
        "bleu_wrong_image",
        "p_value",
    ]
    results = read_json(copy / "runs/evaluation/details.json")["results"]["val"]
    own, *members = (
        results[name]["diagnostics"]["perplexity"] for name in ("ensemble", "nmt", "gated")
    )
    assert own < geometric_mean(members)  # by Jensen's inequality
    assert "<td>ensemble</td>" in (copy / "report/index.html").read_text("utf-8")


def test_the_source_model_of_a_description_model_stays_frozen(everything):
    source = TrainedModel.load(everything / "runs/source_models/1/mlm").system.state_dict()
    inside = TrainedModel.load(everything / "runs/models/mlm_lm-1").system.source.state_dict()
    assert all((inside[name] == value).all() for name, value in source.items())


def test_a_changed_vocabulary_is_detected_by_content(copy):
    path = copy / "data/bpe/train.de"
    path.write_text(path.read_text("utf-8").replace("jemand", "niemand"), "utf-8")
    with pytest.raises(InputError, match="nmt-1 was trained with another vocabulary"):
        run_stages(copy, "finetune nmt-1")


@pytest.mark.parametrize("backbone", ["transformer", "lstm"])
def test_a_warm_start_takes_over_the_two_way_reverse_model(copy, backbone):
    write_params(
        copy,
        [*TINY, "backtranslate.warm_start=true", "pretrain.lr=1e-12", f"model.backbone={backbone}"],
    )
    run_stages(copy, "configure", "train_reverse", "backtranslate", "pretrain vmmt_f-1")
    reverse, started = (
        TrainedModel.load(copy / "runs" / name) for name in ("reverse", "pretrained/vmmt_f-1")
    )
    assert started.vocabulary.outputs < reverse.vocabulary.outputs
    ours, theirs = (model.system.backbone.output_layer()[0] for model in (started, reverse))
    assert (ours - theirs[: len(ours)]).abs().max() < 1e-6


def test_without_pretraining_or_images_nmt_still_runs(tmp_path, everything):
    arguments = (
        "corpus.name=folder",
        f"corpus.path={everything}/data/corpus/training",
        "corpus.tests=[]",
    )
    folder = make_workspace(tmp_path / "x", *TINY, *arguments, "systems=[nmt]", "pretrain.epochs=0")
    run_stages(folder)
    assert [path.name for path in (folder / "runs/reverse").iterdir()] == ["skipped.txt"]
    assert "bleu" in read_json(folder / "metrics/val/nmt.json")
    assert "no photo" in (folder / "report/index.html").read_text("utf-8")


def test_description_models_leave_out_pairs_without_an_image(copy):
    gone = {f"{name}.png" for name in ("val-0", "train-0", *(f"test-{i}" for i in range(6)))}
    for path in (copy / "data/corpus/inventory").iterdir():
        found = Inventory.load(path)
        replace(found, photos={k: v for k, v in found.photos.items() if k not in gone}).save(path)
    write_params(copy, [*TINY, "systems=[]", "describe.variants=[lm_mlm]"])
    run_stages(copy, "configure", "features training", "features tests", "describe_source 1")
    run_stages(copy, "describe lm_mlm-1", "translate lm_mlm-1", "evaluate", "report")
    assert read_lines(copy / "runs/translations/lm_mlm-1/val.txt")[:4] == [""] * 4
    results = read_json(copy / "runs/evaluation/details.json")["results"]
    assert (results["val"]["lm_mlm"]["sentences"], results["test"]) == (20, {})


def test_a_floor_that_never_binds_is_reported(copy, capsys):
    write_params(copy, [*TINY, "kl_free_bits=1e-9"])
    run_stages(copy, "configure", "finetune vmmt_f-1")
    assert "the KL never fell below it" in capsys.readouterr().out


@needs_shared
@needs_java
def test_the_papers_recipe_runs_with_all_four_metrics(copy):
    write_params(
        copy, ["paper_bt", *TINY, "systems=[vmmt_c]", f"evaluate.resources={SHARED / 'beer'}"]
    )
    run_stages(copy, *(command for command in stage_commands(copy) if "features" not in command))
    assert list(read_json(copy / "metrics/test/vmmt_c.json")) == [
        "bleu",
        "chrf3",
        "meteor_noparaphrase",
        "beer",
    ]


def test_params_choose_torchrun(copy):
    write_params(copy, [*TINY, "training.processes=2", "training.device=cpu"])
    run_stages(copy, "configure")
    done = shell(copy, sys.executable, "-m", "stages.finetune", "vmmt_c-1")
    assert done.stdout.count("epoch 2") == 1
    assert (
        json.loads((copy / "runs/models/vmmt_c-1/model.json").read_text())["run"]["training"][
            "processes"
        ]
        == 2
    )
