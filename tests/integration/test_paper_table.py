"""vmmt compare systems, on workspaces with made-up translations."""

import contextlib
import shutil

import pytest
from typer.testing import CliRunner

from pipeline.cli import app
from pipeline.support.errors import InputError
from pipeline.support.files import read_json, write_lines

from ..helpers import run_stages, shell
from ..scored import experiment, sentences, spoilt, with_contrasts, write_run

GERMAN = [f"Ein Mann mit einem Hut steht auf der Straße und liest Seite {i}." for i in range(60)]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """`de` has it all. `fr` has no photos. `big` has another nmt, which is far better."""
    root, size = tmp_path_factory.mktemp("study"), {"size": 60}
    write_lines(root / "theirs/marian/test.txt", spoilt(sentences(60, "test"), 0.7, 0))
    metrics, outside = "evaluate.metrics=[bleu,ter]", f"evaluate.outside={root}/theirs"
    with_contrasts(root / "de", metrics, outside, **size)
    experiment(root / "fr", metrics, "corpus.target=fr", "decode.beam=2", photographed=0, **size)
    experiment(root / "big", "systems=[nmt]", "seeds=[1]", **size)
    write_run(root / "big", "nmt-1", {split: sentences(60, split) for split in ("val", "test")})
    experiment(root / "other", "systems=[nmt]", "seeds=[1]", size=50)
    for name in ("de", "fr", "big", "other"):
        run_stages(root / name, "evaluate")
    return root


def compare(folder, *arguments):
    with contextlib.chdir(folder):
        return CliRunner().invoke(app, ["compare", "systems", *arguments], catch_exceptions=False)


def cells(done):
    """By row and column."""
    lines = (line for line in done.stdout.splitlines() if line.startswith("|"))
    header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return {row[0]: dict(zip(header[1:], row[1:], strict=True)) for row in rows}


def test_by_default_it_is_this_workspaces_bleu_by_its_test_sets(study):
    done = compare(study / "fr", "--latex")
    score = read_json(study / "fr/runs/evaluation/details.json")["results"]["test"]["nmt"]["scores"]
    assert rf"{score['bleu']:.1f} $\pm$ {score['bleu_std']:.1f}" in done.stdout
    for part in (r"system & test \\", "3 seeds", r"\label{tab:bleu-by-test-set}", "en to fr."):
        assert part in done.stdout


def test_languages_sets_and_scores_are_columns_and_outside_systems_are_rows(study):
    done = compare(study, "de", "fr", "--metric", "bleu,ter")
    table = cells(done)
    assert list(table) == ["nmt", "vmmt_c", "gated", "marian (outside)"]
    assert list(table["nmt"]) == [
        *("en to de, test, BLEU", "en to de, test, TER", "en to de, CoMMuTE, writes"),
        *("en to de, CoMMuTE, prefers", "en to de, DejaVu, writes"),
        *("en to fr, test, BLEU", "en to fr, test, TER"),
    ]
    gated, marian = (list(table[row].values()) for row in ("gated", "marian (outside)"))
    assert all(cell.startswith("**") and cell.endswith("†§**") for cell in gated[:2])
    assert (
        gated[2] == "**87.5 ± 0.0†**" and table["nmt"]["en to de, CoMMuTE, writes"] == "50.0 ± 0.0"
    )
    assert marian[0].endswith("†") and not any(marian[2:])
    for part in ("en to de; en to fr.", "test 40 of 60", "tok:moses-fr", "1 seed (marian)"):
        assert part in done.stdout
    assert "a row joins experiments that differ in decode.beam" in done.stderr


def test_a_system_that_had_none_of_its_photos_is_marked(study):
    done = compare(study, "fr")
    assert [row for row, own in cells(done).items() if "‡" in own["test"]] == ["gated"]
    assert "‡ takes photos, but had none" in done.stdout and "test 0 of 60" in done.stdout


def test_namesakes_get_rows_of_their_own_and_are_tested_across_experiments(study):
    table = cells(compare(study, "de", "big"))
    assert table["nmt (big)"]["test, BLEU"] == "**100.0†**"
    assert "†" not in table["nmt (de)"]["test, BLEU"] + table["vmmt_c"]["test, BLEU"]
    done = compare(study, "small=de", "small=fr", "t5=big", "--baseline", "nmt (t5)")
    small = cells(done)["nmt (small)"]
    assert "†" in small["en to de, test, BLEU"] and small["en to fr, test, BLEU"]
    assert "differs from nmt (t5)" in done.stdout and "Not tested: " in done.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["de", "other"], "other has other sentences in test"),
        (["a=de", "a=big"], "give each its own label"),
        (["de", "--metric", "blue"], "no metric blue; did you mean bleu"),
        (["de", "--split", "tset"], "did you mean test"),
        (["de", "--baseline", "mnt"], "there is no row mnt"),
        ([], "run `dvc repro`"),
    ],
)
def test_what_would_mislead_or_is_missing_is_refused(study, arguments, message):
    with pytest.raises(InputError, match=message):
        compare(study, *arguments)


def test_german_files_in_a_french_run_are_refused(tmp_path):
    write_lines(tmp_path / "theirs/marian/test.txt", GERMAN)
    outside = f"evaluate.outside={tmp_path}/theirs"
    experiment(tmp_path / "w", "systems=[nmt]", "seeds=[1]", "corpus.target=fr", outside, size=60)
    with pytest.raises(InputError, match=r"marian/test.txt seems to be in the language de, not fr"):
        run_stages(tmp_path / "w", "evaluate")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("experiments", [["fr"], ["de", "fr"]])
def test_it_fits_a_paper_of_two_columns_without_shrinking(study, tmp_path, experiments):
    unshrunk = r"\renewcommand{\resizebox}[3]{#3}"
    preamble = r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}" + unshrunk
    table = compare(study, *experiments, "--latex").stdout
    document = f"{preamble}\\begin{{document}}Text.\n{table}\n\\end{{document}}"
    (tmp_path / "paper.tex").write_text(document, "utf-8")
    log = shell(tmp_path, "pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper").stdout
    assert "Overfull" not in log
