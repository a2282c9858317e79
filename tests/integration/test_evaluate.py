"""The evaluate stage, on translations whose quality is known."""

import shutil
import sys

import pytest
from dvc.compare import metrics_table
from sacrebleu import corpus_bleu
from tabulate import tabulate

from pipeline.preflight import _check_scoring
from pipeline.support.errors import InputError
from pipeline.support.files import read_json, read_lines, write_json, write_lines

from ..helpers import ROOT, SHARED, needs_shared, run_stages, settings, shell
from ..scored import GERMAN, experiment, sentences, spoilt, write_corpus, write_run

TEST = sentences(120, "test")


def evaluated(folder, split="test"):
    """The flat metrics and the details, each by system."""
    run_stages(folder, "evaluate")
    flat = {path.stem: read_json(path) for path in (folder / "metrics" / split).iterdir()}
    return flat, read_json(folder / "runs/evaluation/details.json")["results"][split]


def test_an_image_effect_is_tested_on_the_photographed_sentences(tmp_path):
    flat, details = evaluated(experiment(tmp_path, "evaluate.metrics=[bleu,ter,colours,people]"))
    gated = details["gated"]
    ours = read_lines(tmp_path / "runs/translations/gated-2/test.txt")
    wanted = corpus_bleu(ours[:40], [GERMAN.from_plain(TEST[:40]).tokens], tokenize="none")
    assert gated["runs"]["gated-2"]["bleu_photographed"] == pytest.approx(wanted.score)
    assert gated["tests"]["bleu_photographed"]["low"] > gated["tests"]["bleu"]["high"] > 0
    assert gated["tests"]["colours_stems_photographed"]["low"] > 0
    assert gated["tests"]["ter_photographed"]["high"] < 0
    wrong = gated["conditions"]["wrong_image"]
    assert wrong["tests"]["bleu_photographed"]["p_value"] < 0.01
    assert wrong["baseline_tests"]["bleu_photographed"]["p_value"] > 0.05
    row = read_json(tmp_path / "metrics/photographed/test/gated.json")
    assert row["p_value"] == 0.001 < 0.05 < flat["vmmt_c"]["p_value"]
    assert row["bleu"] == round(gated["scores"]["bleu_photographed"], 2)
    assert row["bleu_wrong_image"] < row["bleu"] - 20 and row.keys() == flat["gated"].keys()
    assert not any(name.startswith("people") for name in flat["gated"])
    test = gated["tests"]["bleu"]
    assert test["p_value"] == pytest.approx(2 * test["p_uncorrected"])


@pytest.mark.parametrize(
    ("seeds", "extra"), [("[1]", "bleu_photographed"), ("[1,2,3]", "bleu_std")]
)
@pytest.mark.parametrize(("third", "width"), [("vmmt_f", 100), ("gated", 130)])
def test_multi30ks_metrics_fit_a_terminal(tmp_path, third, width, seeds, extra):
    experiment(tmp_path, "multi30k", f"systems=[nmt,{third},vmmt_c]", f"seeds={seeds}", size=50)
    run_stages(tmp_path, "evaluate")
    files = {
        path.relative_to(tmp_path).as_posix(): {"data": read_json(path)}
        for path in tmp_path.glob("metrics/**/*.json")
    }
    table = metrics_table({"": {"data": files}})
    shown = tabulate(list(table), table.keys(), "plain", disable_numparse=True)
    assert max(map(len, shown.splitlines())) <= width
    assert {"bleu", "chrf3", "kl", "p_value", extra} <= set(table.keys())


def test_a_systems_own_diagnostics_reach_the_metrics_and_the_curves(tmp_path):
    write_corpus(tmp_path, "systems=[nmt]", "corpus.tests=[]")
    declared = {
        name: {"label": name, "digits": 3, "headline": name == "glow"} for name in ("glow", "hum")
    }
    write_run(tmp_path, "nmt-1", {"val": sentences(120, "val")}, declared, glow=0.12345, hum=7)
    flat, details = evaluated(tmp_path, "val")
    assert (flat["nmt"]["glow"], "hum" in flat["nmt"]) == (0.123, False)
    assert details["nmt"]["diagnostics"]["hum"] == 7
    curve = read_json(tmp_path / "runs/evaluation/curves.json")
    assert [row["update"] for row in curve if row["hum"]] == [5, 10, 20, 30, 40]


def test_plain_text_from_sentencepiece_scores_like_mosess(tmp_path):
    arguments = ("systems=[nmt]", "seeds=[1]", "evaluate.metrics=[bleu,chrf3,sacrebleu]")
    moses = experiment(tmp_path / "moses", *arguments)
    plain = experiment(tmp_path / "plain", *arguments, "corpus.tokenizer=sentencepiece")
    shutil.copytree(plain / "data/corpus", plain / "data/tokens", dirs_exist_ok=True)
    for path in plain.glob("runs/translations/*/*.detok.txt"):
        shutil.copy(path, str(path).replace(".detok", ""))
    assert evaluated(plain) == evaluated(moses)
    signatures = read_json(plain / "runs/evaluation/details.json")["signatures"]
    assert "case:lc|eff:no|tok:moses-de" in signatures["bleu"]
    assert "case:mixed|eff:no|tok:13a" in signatures["sacrebleu"]


def test_outside_systems_are_scored_raw_or_tokenised_and_can_be_the_baseline(tmp_path):
    lines, theirs = spoilt(TEST, 0.1, 1), tmp_path / "theirs"
    write_lines(theirs / "raw/test.txt", [*lines, "", ""])
    tokens = [line.replace("hund", "hu@@ nd") for line in GERMAN.from_plain(lines).tokens]
    for seed in (1, 2):
        write_lines(theirs / f"my-tokens-{seed}/test.txt", tokens)
    folder = experiment(tmp_path / "w", f"evaluate.outside={theirs}", "evaluate.baseline=raw")
    flat, details = evaluated(folder)
    assert flat["raw"]["bleu"] == flat["my-tokens"]["bleu"]
    assert (flat["my-tokens"]["p_value"], "p_value" in flat["raw"]) == (1, False)
    assert (details["raw"]["kind"], len(details["my-tokens"]["runs"])) == ("outside", 2)
    assert details["nmt"]["tests"]["bleu"]["high"] < 0
    assert not (folder / "metrics/val/raw.json").exists()
    write_lines(theirs / "raw/test.txt", lines[1:])
    with pytest.raises(InputError, match=r"raw/test.txt has 119, .*test.de has 120"):
        run_stages(folder, "evaluate")
    assert read_json(folder / "metrics/test/raw.json") == flat["raw"]


@needs_shared
def test_published_outputs_get_their_reference_values_in_the_graph(tmp_path):
    folder, task = tmp_path / "w", SHARED / "multi30k/data/task1"
    for name in ("decinit", "hierattn"):
        lines = read_lines(SHARED / f"outputs/{name}.hyp.de")
        write_lines(tmp_path / f"theirs/{name}/val.txt", lines)
    arguments = f"evaluate.outside={tmp_path}/theirs", "evaluate.baseline=decinit"
    experiment(folder, *arguments, "systems=[nmt]", "seeds=[1]", "corpus.tests=[]", size=1014)
    write_lines(folder / "data/corpus/training/val.de", read_lines(task / "raw/val.de.gz"))
    shutil.copy(task / "tok/val.lc.norm.tok.de", folder / "data/tokens/training/val.de")
    flat, _ = evaluated(folder, "val")
    assert (flat["decinit"]["bleu"], flat["hierattn"]["bleu"]) == (39.16, 37.31)
    assert flat["hierattn"]["p_value"] < 0.01


@pytest.mark.parametrize(
    ("files", "arguments", "message"),
    [
        (["a/val.txt"], ["evaluate.baseline=vmt_f"], "did you mean vmmt_f"),
        (["val.txt"], [], "has no folders; put each system's translations in"),
        (["a/output.de"], [], "has none of val.txt, test.txt"),
        (["nmt-1/val.txt"], [], "nmt is also a system of this experiment"),
        (["a/val.txt"], ["multi30k", "evaluate.metrics=[mlt]"], "could not download"),
    ],
)
def test_what_scoring_would_lack_is_refused_first(tmp_path, monkeypatch, files, arguments, message):
    monkeypatch.chdir(ROOT)
    monkeypatch.delenv("VMMT_DATA", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))
    for name in files:
        write_lines(tmp_path / name, ["ein hund"])
    with pytest.raises(InputError, match=message):
        _check_scoring(settings(*arguments, f"evaluate.outside={tmp_path}"))


def test_the_default_baseline_may_be_absent_and_checking_loads_no_torch(monkeypatch):
    monkeypatch.chdir(ROOT)
    _check_scoring(settings("systems=[vmmt_c]"))
    code = "import sys, pipeline.preflight; print('torch' in sys.modules)"
    assert shell(ROOT, sys.executable, "-c", code).stdout == "False\n"


def test_sacrebleu_is_refused_without_the_mecab_that_it_needs(monkeypatch):
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr("sacrebleu.tokenizers.tokenizer_ja_mecab.MeCab", None)
    japanese = "corpus.target=ja", "corpus.tokenizer=sentencepiece"
    _check_scoring(settings(*japanese))
    with pytest.raises(InputError, match="needs MeCab for ja"):
        _check_scoring(settings(*japanese, "evaluate.metrics=[sacrebleu]"))


def test_a_description_model_is_scored_only_where_it_had_an_image(tmp_path):
    experiment(tmp_path, "systems=[nmt]", "seeds=[1]", "describe.variants=[mlm]")
    lines = sentences(120, "val")[:40] + [""] * 80
    write_run(tmp_path, "mlm-1", {"val": lines, "test": [""] * 120})
    path = tmp_path / "runs/translations/mlm-1/figures.json"
    splits = {"val": {"rows": list(range(40)), "perplexity": 5}, "test": {"rows": []}}
    write_json(path, read_json(path) | {"splits": splits})
    flat, details = evaluated(tmp_path, "val")
    assert (flat["mlm"]["bleu"], details["mlm"]["sentences"]) == (100, 40)
    gain = 100 - details["nmt"]["scores"]["bleu_photographed"]
    assert details["mlm"]["tests"]["bleu"]["difference"] == pytest.approx(gain)
    assert not (tmp_path / "metrics/test/mlm.json").exists()
    run_stages(tmp_path, "report")
    assert "<td>mlm</td>" in (tmp_path / "report/index.html").read_text("utf-8")
