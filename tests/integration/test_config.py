"""Settings, presets, and what the first stage refuses."""

import pytest

from pipeline.config.params import load_params, parse_yaml
from pipeline.config.types import Section
from pipeline.planning.presets import compose, write_params
from pipeline.planning.runs import own_settings, plan
from pipeline.support.errors import InputError
from pipeline.support.files import flatten

from ..helpers import ROOT, make_workspace, run_stages, settings


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("kl_free_bit=4", "unknown key 'kl_free_bit'; did you mean kl_free_bits?"),
        ("finetune.epoch=4", "finetune: unknown key 'epoch'; did you mean epochs?"),
        ("decode.beam=0", "decode.beam: should be greater than or equal to 1, not 0"),
        ("decode.beam=true", "decode.beam: should be a valid integer"),
        ("finetune.lr=0,003", "finetune.lr: should be a valid number, not '0,003'"),
        ("finetune.lr=.nan", "finetune.lr: should be a finite number"),
        ("systems=[nmt,vmmtc]", "systems: unknown name 'vmmtc'; did you mean vmmt_c?"),
        ("seeds=[1,1]", "seeds: lists an item twice"),
        ("ensemble=[gated,nmt]", "ensemble lists gated, which is not in systems"),
        ("ensemble=[nmt]", "ensemble needs two models or more"),
        ("model.heads=5", "model.heads (5) must divide model.width (64); try 4"),
        ("corpus.tests=[../x]", "corpus.tests: String should match"),
        ("attention.head=2", "attention: unknown key 'head'; did you mean heads?"),
        ("imagination.weight=1", "imagination.weight: should be less than 1, not 1"),
        ("quik", "unknown preset 'quik'; did you mean quick?"),
    ],
)
def test_bad_settings_are_named(change, message):
    with pytest.raises(InputError) as error:
        settings(change)
    assert message in str(error.value)


@pytest.mark.parametrize(
    "change", ["backtranslate.warm_start=true", "reverse.average=2", "reverse.consistency=1"]
)
def test_what_fairseq_cannot_do_is_refused(change):
    settings(change)
    with pytest.raises(InputError, match=f"{change.split('=')[0]} needs backtranslate.engine"):
        settings(change, "backtranslate.engine=fairseq")


def test_a_judge_is_refused_with_a_mask():
    with pytest.raises(InputError, match="would read the hidden words"):
        settings("decode.judge=plots", "corpus.mask=colours")


def test_params_as_dvc_and_windows_save_them(tmp_path):
    text = compose(ROOT, []).replace("lr: 0.003", "lr: 1e-05").replace("\n", "\r\n")
    (tmp_path / "params.yaml").write_bytes(text.encode("utf-8-sig"))
    assert load_params(tmp_path / "params.yaml").finetune.lr == 0.00001
    (tmp_path / "params.yaml").write_text("seeds: [1]\nseeds: [2]\n")
    with pytest.raises(InputError, match=r"params.yaml, line 2: .*duplicate"):
        load_params(tmp_path / "params.yaml")


def test_the_committed_params_are_the_defaults():
    assert load_params(ROOT / "params.yaml") == settings("sample") == settings()


@pytest.mark.parametrize("name", [path.stem for path in (ROOT / "presets").glob("*.yaml")])
def test_every_preset_sets_what_it_lists_and_keeps_the_comments(name):
    listed = flatten(parse_yaml((ROOT / "presets" / f"{name}.yaml").read_text(), name))
    listed.pop("extends", None)
    params = settings(name)
    assert listed.items() <= flatten(params.model_dump()).items()
    runs = plan(params)
    assert all(
        runs[f"finetune/{system}-{params.seeds[0]}"].system == system for system in params.systems
    )
    assert "# floor on the batch's mean KL" in compose(ROOT, [name])


def test_a_key_that_params_lack_takes_its_default_and_the_schema_has_none():
    params, usual = load_params(ROOT / "tests/fixtures/format_1/params.yaml"), settings()
    assert (params.latent.image_weight, params.kl_free_bits) == (0.0005, 0)
    assert (params.look, params.latent.image_nats) == (usual.look, usual.latent.image_nats)
    assert own_settings(params, "imagination") == own_settings(usual, "imagination")
    sections = [usual, *(value for _, value in usual if isinstance(value, Section))]
    assert len(sections) > 10
    assert all(field.is_required() for s in sections for field in type(s).model_fields.values())


def test_presets_start_from_the_defaults_and_outside_paths_become_absolute(tmp_path):
    folder = make_workspace(tmp_path / "x", "paper_bt", "kl_free_bits=4")
    assert load_params(folder / "params.yaml").model.backbone == "lstm"
    write_params(folder, ["multi30k", "corpus.path=../text: 1", "corpus.images=./photos"])
    params = load_params(folder / "params.yaml")
    assert (params.kl_free_bits, params.corpus.path, params.corpus.images) == (
        settings().kl_free_bits,
        str(tmp_path / "text: 1"),
        "photos",
    )
    with pytest.raises(InputError):
        write_params(folder, ["decode.beam=0"])
    assert load_params(folder / "params.yaml") == params


@pytest.mark.parametrize(
    ("change", "touched"),
    [
        (
            "kl_free_bits=4",
            {f"{p}/{s}-1" for p in ("pretrain", "finetune") for s in ("vmmt_f", "vmmt_c")},
        ),
        ("pretrain.epochs=5", {"pretrain/nmt-1", "pretrain/vmmt_f-1", "pretrain/vmmt_c-1"}),
        ("corpus.tests=[]", set()),
        ("decode.beam=2", set()),
        ("imagination.weight=0.1", set()),
    ],
)
def test_a_setting_touches_only_the_runs_that_read_it(change, touched):
    before, after = plan(settings()), plan(settings(change))
    assert {name for name in before if before[name] != after[name]} == touched


@pytest.mark.parametrize(
    "key",
    ["width=8", "cell=gru", "dropout=0.1", "min_count=1", "optimizer=sgd", "lr=1", "batch_size=1"],
)
def test_each_description_setting_reaches_its_runs(key):
    before, after = (
        flatten(plan(settings("describe", *more))["describe/mlm-1"].model_dump())
        for more in ([], [f"describe.{key}"])
    )
    assert sum(before[name] != after[name] for name in before) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["multi30k"], r"vmmt_f needs images.*docs/multi30k.md"),
        (["multi30k", "corpus.target=fr"], "no monolingual captions in fr"),
        (["multi30k", "corpus.target=cs", "pretrain.epochs=0"], "test_2017_flickr has no cs"),
        (["multi30k", "corpus.tests=[test_2016]"], "did you mean test_2016_flickr"),
        (["multi30k", "corpus.path=plots"], "has no data/task1/raw/train.en.gz"),
        (["folder", "corpus.path=nowhere"], "corpus.path: nowhere is not a folder"),
        (["folder", "corpus.path=plots"], "plots has no train.en"),
        (["folder", "corpus.source=xx"], "corpus.source: the tokeniser does not know xx"),
        (["systems=[attention]"], "attention attends to patches: set features.grid"),
        (["corpus.mask=colors"], "did you mean colours"),
        (["decode.judge=plots"], "plots is not a model folder"),
        (["finetune.start=plots"], "finetune.start: plots is not a model folder"),
        (["backtranslate.engine=fairseq"], "run `make fairseq`"),
        (["evaluate.metrics=[meteor]"], "METEOR needs Java"),
    ],
)
def test_the_first_stage_names_what_is_missing(tmp_path, monkeypatch, arguments, message):
    folder = make_workspace(tmp_path / "x", *arguments)
    monkeypatch.setenv("VMMT_FAIRSEQ", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match=message):
        run_stages(folder, "configure")
    assert not (folder / "runs").exists()
