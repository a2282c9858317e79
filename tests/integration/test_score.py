"""vmmt score, on files as people have them."""

import json
import sys

import pytest
from sacrebleu import corpus_bleu
from typer.testing import CliRunner

from pipeline.cli import app
from pipeline.support.errors import InputError
from pipeline.support.files import read_lines, write_lines

from ..helpers import SHARED, needs_shared, shell, vmmt
from ..scored import GERMAN, sentences, spoilt

RAW = sentences(30)
TOKENS, OURS = GERMAN.from_plain(RAW).tokens, GERMAN.from_plain(spoilt(RAW, 0.2, 1)).tokens
UNSEGMENTED = {
    "zh": ("一个男人在街上骑自行车。", "一个女人在街上骑自行车。"),
    "ja": ("男の人が通りで自転車に乗っている。", "女の子が通りで自転車に乗っている。"),
    "th": ("ผู้ชายขี่จักรยานบนถนน", "ผู้หญิงขี่จักรยานบนถนน"),
}


@pytest.fixture
def score(tmp_path):
    """Lists of lines become files. Gives the printed JSON, with standard error under `notes`."""

    def run(*arguments, suffix=""):
        paths = [tmp_path / f"file{i}{suffix}" for i in range(len(arguments))]
        for path, lines in zip(paths, arguments, strict=True):
            if isinstance(lines, list):
                write_lines(path, lines)
        words = (p if isinstance(a, list) else a for p, a in zip(paths, arguments, strict=True))
        done = CliRunner().invoke(app, ["score", *map(str, words)], catch_exceptions=False)
        return json.loads(done.stdout) | {"notes": done.stderr}

    return run


def test_files_of_different_lengths_are_refused(tmp_path):
    (tmp_path / "hyp").write_text("a\n")
    (tmp_path / "ref").write_text("a\nb\n")
    done = vmmt("score", tmp_path / "hyp", tmp_path / "ref", check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert (
        done.stderr
        == f"error: these must have the same number of lines: {tmp_path}/hyp has 1, {tmp_path}/ref has 2\n"
    )


@pytest.mark.parametrize("language", ["de", "zh", "ja", "ko"])
def test_standard_scores_equal_the_sacrebleu_command(score, tmp_path, language):
    korean = ("한 남자가 거리에서 자전거를 타고 있다.", "한 여자가 거리에서 자전거를 타고 있다.")
    ours, theirs = UNSEGMENTED.get(language, korean)
    files = [[ours], [theirs]] if language != "de" else [spoilt(RAW, r, 1) for r in (0.3, 0, 0.1)]
    found = score(*files, "--metrics", "sacrebleu,chrf,ter", suffix=f".{language}")
    ours, *references = (tmp_path / f"file{i}.{language}" for i in range(len(files)))
    options = ["-i", ours, "-l", f"en-{language}", "-m", "bleu", "chrf", "ter", "-w", 2]
    options += ["--ter-normalized", "--ter-asian-support"] if language in UNSEGMENTED else []
    done = shell(tmp_path, sys.executable, "-m", "sacrebleu", *references, *options)
    assert [(found[name], found["signatures"][name]) for name in ("sacrebleu", "chrf", "ter")] == [
        (one["score"], one["signature"]) for one in json.loads(done.stdout)
    ]
    assert found["notes"] == ""


def test_raw_text_can_be_scored_like_tokenised_text(score):
    as_it_is, tokenised = score(TOKENS, RAW, "--no-tokenize"), score(TOKENS, RAW)
    assert "scored as they are" in as_it_is["notes"]
    assert list(tokenised["forms"].values()) == ["tokenised", "raw"]
    assert "case:mixed|eff:no|tok:none" in as_it_is["signatures"]["bleu"]
    assert tokenised["bleu"] == 100
    assert "case:lc|eff:no|tok:moses-de" in tokenised["signatures"]["bleu"]
    assert "--language" in tokenised["notes"]


def test_signatures_and_notes_tell_of_lower_cased_text(score):
    found = score(OURS, TOKENS, "--metrics", "bleu,chrf3,sacrebleu")
    assert all("case:lc" in signature for signature in found["signatures"].values())
    assert "meant for cased, detokenised text" in found["notes"]


@pytest.mark.parametrize("suffix", [".fr", ".FR.txt"])
def test_the_language_is_the_files_suffix(score, suffix):
    files = ["L'homme qu'on voit mange l'orange."], ["L'enfant qu'on voit mange l'orange."]
    found, french, german = (
        score(*files, "--tokenize", *more, suffix=suffix)
        for more in ([], ["--language", "fr"], ["--language", "de"])
    )
    assert found == french
    assert found["bleu"] != german["bleu"]


def test_tokenised_and_escaped_text_is_not_tokenised_again(score):
    raw = ['A man\'s "Fish & Chips" stand, by the sea.']
    tokens = ["a man &apos;s &quot; fish &amp; chips &quot; stand , by the sea ."]
    assert score(tokens, raw, "--tokenize", suffix=".en")["bleu"] == 100


def test_references_come_as_files_or_between_tabs(score):
    second = [line.lower() for line in spoilt(OURS, 0.3, 3)]
    apart = score(OURS, TOKENS, second)
    rows = [f"{a}\t{b}" for a, b in zip(TOKENS, second, strict=True)]
    together = score(OURS, [*rows, ""])
    wanted = corpus_bleu(OURS, [TOKENS, second], tokenize="none", force=True).score
    assert apart["bleu"] == together["bleu"] == round(wanted, 2) > score(OURS, TOKENS)["bleu"]
    assert "2 references" in together["notes"]
    assert score(OURS, [TOKENS[0].replace(" ", "\t"), *TOKENS[1:]]) == score(OURS, TOKENS)
    with pytest.raises(InputError, match="line 30: has fewer tab-separated columns"):
        score(OURS, [*rows[:-1], TOKENS[-1]])
    with pytest.raises(InputError, match="give the translations alone"):
        score(rows, TOKENS)


@pytest.mark.parametrize(
    "marked",
    [
        lambda s: s.replace("hund", "hu@@ nd"),
        lambda s: "▁" + s.replace(" ", " ▁").replace("u", "u "),
    ],
)
def test_subword_marks_are_undone(score, marked):
    found = score(list(map(marked, OURS)), list(map(marked, TOKENS)))
    assert found["bleu"] == score(OURS, TOKENS)["bleu"]
    assert "undone" in found["notes"]


@pytest.mark.parametrize(
    ("language", "tokeniser"), [("zh", "zh"), ("ja", "ja-mecab"), ("th", "char")]
)
def test_scripts_without_spaces_are_recognised_and_split(score, language, tokeniser):
    ours, theirs = UNSEGMENTED[language]
    found = score([ours], [theirs], "--metrics", "bleu,sacrebleu,ter")
    assert 40 < found["bleu"] == found["sacrebleu"] < 95
    assert 0 < found["ter"] < 40
    assert f"tok:{tokeniser}" in found["signatures"]["bleu"]


def test_perfect_short_lines_get_a_note(score):
    found = score(["roter ball", "hund"], ["roter ball", "hund"])
    assert (found["bleu"], found["chrf3"]) == (0, 100)
    assert "too short for BLEU" in found["notes"]


def test_blank_lines_at_the_end_are_ignored_but_hide_no_header(score):
    assert score([*OURS, "", " "], [*TOKENS, ""]) == score(OURS, TOKENS)
    assert "empty translations" in score([*OURS[:-1], ""], TOKENS)["notes"]
    for files in (([*OURS, ""], ["german", *TOKENS]), (["german", *OURS], [*TOKENS, ""])):
        with pytest.raises(InputError, match="same number of lines"):
            score(*files)


def test_a_baseline_adds_a_test_of_every_score(score):
    worse = spoilt(OURS, 0.3, 2)
    found = score(OURS, TOKENS, "--baseline", worse)
    assert found["difference"] == pytest.approx(
        found["bleu"] - score(worse, TOKENS)["bleu"], abs=0.011
    )
    assert found["p_value"] == 0.001
    assert found["tests"]["chrf3"]["low"] > 0
    assert score(OURS, TOKENS, "--baseline", OURS)["p_value"] == 1


def test_an_accuracy_needs_a_split_that_has_keys(score, monkeypatch):
    monkeypatch.delenv("VMMT_DATA", raising=False)
    with pytest.raises(InputError, match="did you mean test_2016_flickr"):
        score(OURS, TOKENS, "--metrics", "mlt", "--split", "test_2016")
    with pytest.raises(InputError, match=r"could not download .* or --probes"):
        score(OURS, TOKENS, "--metrics", "people", "--split", "test_2017_mscoco")


@needs_shared
@pytest.mark.parametrize("raw", [False, True])
def test_the_official_reference_has_its_known_accuracies(score, raw):
    name = "raw/test_2016_flickr.de.gz" if raw else "tok/test_2016_flickr.lc.norm.tok.de"
    path = SHARED / "multi30k/data/task1" / name
    options = ["--metrics", "colours,people,mlt", "--split", "test_2016_flickr"]
    options += ["--probes", SHARED / "probes", *["--tokenize"] * raw]
    assert list(score(path, path, *options).values())[:5] == [
        round(100 * share, 2) for share in (451 / 459, 455 / 459, 698 / 701, 698 / 701, 1)
    ]
    with pytest.raises(InputError, match="is a key for 1000 sentences, and there are 999"):
        score(read_lines(path)[1:], read_lines(path)[1:], *options)
