"""vmmt compare, on commits that hold made-up results."""

import shutil

import pytest

from pipeline.report.experiments import find_experiments, labelled
from pipeline.report.paper import PaperTable
from pipeline.report.sweeps import Sweep
from pipeline.support.files import read_json, write_json, write_text

from ..helpers import run_stages, shell
from ..scored import experiment, sentences, spoilt, write_run


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """`old` has only what the first release wrote. In `wide`, nmt is better, with two seeds."""
    root = tmp_path_factory.mktemp("compare")
    shell(root, "git", "init")
    write_text(root / ".dvc/config", "")
    for tag, beam, seeds in (("old", 1, [1, 2, 3]), ("narrow", 1, [1, 2, 3]), ("wide", 9, [4, 5])):
        for name in ("data", "runs", "presets"):
            shutil.rmtree(root / name, ignore_errors=True)
        arguments = "systems=[nmt,gated]", "evaluate.metrics=[bleu,chrf]", "corpus.tests=[]"
        experiment(root, *arguments, f"decode.beam={beam}", f"seeds={seeds}")
        for seed in seeds if tag == "wide" else ():
            write_run(root, f"nmt-{seed}", {"val": spoilt(sentences(120, "val"), 0.1, seed)})
        run_stages(root, "evaluate")
        if tag == "old":
            path = root / "runs/evaluation/details.json"
            runs = {
                name: {"runs": r["runs"]} for name, r in read_json(path)["results"]["val"].items()
            }
            write_json(path, {"results": {"val": runs}})
            shutil.rmtree(root / "data/corpus")
            for file in root.glob("runs/translations/*/*.detok.txt"):
                file.unlink()
        for command in (["add", "--all"], ["commit", "-m", tag], ["tag", tag]):
            shell(root, "git", *command)
    return root


@pytest.mark.parametrize(
    ("first", "metric", "column"),
    [("old", "bleu", "BLEU"), ("narrow", "chrf", "chrf"), ("narrow", "bleu_photographed", "BLEU")],
)
def test_unequal_seeds_are_tested_on_the_chosen_metric(history, monkeypatch, first, metric, column):
    monkeypatch.chdir(history)
    comparison = Sweep(find_experiments([first, "wide"]), "decode.beam", "val", metric)
    table = comparison.table()
    before, after, _, same = (dict(zip(table.header, row, strict=True)) for row in table.rows)
    gain = float(after[metric].split()[0]) - float(before[metric].split()[0])
    assert float(after[f"{column} against the first"].split()[0]) == pytest.approx(gain, abs=0.06)
    assert (before["seeds"], after["seeds"]) == ("3", "2")
    assert "significant" in after["p"]
    assert "significant" not in same["p"]
    assert "Holm" in " ".join(comparison.notes)


def test_commits_make_one_table_of_systems(history, monkeypatch):
    monkeypatch.chdir(history)
    table = PaperTable(labelled(["narrow", "beam 9=wide"])).table()
    rows = dict(table.rows)
    assert list(rows) == ["nmt", "gated", "nmt (beam 9)", "gated (beam 9)"]
    assert "†" in rows["nmt (beam 9)"]
