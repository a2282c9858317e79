"""The metrics against reference values."""

import gzip
import json
import os
import re
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu.metrics import CHRF, TER

from pipeline.evaluation import meteor, probes
from pipeline.evaluation.beer import Beer
from pipeline.evaluation.forms import Forms
from pipeline.evaluation.formulas import bleu
from pipeline.evaluation.metrics import Scorer
from pipeline.evaluation.results import over_seeds
from pipeline.support.errors import InputError
from pipeline.support.files import read_lines, write_lines
from pipeline.text.tokenizers import MOSES

from ..helpers import ROOT, SHARED, needs_java, needs_shared, shell, vmmt

VAL = SHARED / "multi30k/data/task1/tok/val.lc.norm.tok.de"
# From sacrebleu, the Meteor jar and the original BEER program.
REFERENCE = {
    "decinit": {"bleu": 39.16, "chrf3": 63.33, "meteor_noparaphrase": 56.63, "beer": 67.99},
    "trgmul": {"bleu": 39.06, "chrf3": 63.45, "meteor_noparaphrase": 56.81, "beer": 67.79},
    "hierattn": {"bleu": 37.31, "chrf3": 59.93, "meteor_noparaphrase": 54.48, "beer": 65.62},
}


@needs_shared
@needs_java
@pytest.mark.parametrize("system", REFERENCE)
def test_all_four_metrics_match_their_reference_values(system):
    done = vmmt(
        "score",
        SHARED / f"outputs/{system}.hyp.de",
        VAL,
        "--metrics",
        "bleu,chrf3,meteor,beer",
        "--beer",
        SHARED / "beer",
    )
    scores = json.loads(done.stdout)
    del scores["forms"]
    assert scores.pop("signatures").keys() == scores.keys()
    assert scores == pytest.approx(REFERENCE[system], abs=0.05)


@needs_shared
def test_beer_matches_the_original_for_each_sentence():
    ours = map(
        Beer(SHARED / "beer"), read_lines(SHARED / "outputs/decinit.hyp.de"), read_lines(VAL)
    )
    assert list(ours) == pytest.approx(
        [float(line) for line in read_lines(SHARED / "outputs/decinit.beer")], abs=1e-3
    )


def scored(metric, lines, *references, language="de", **folders):
    measures = Scorer([metric], language, **folders).measures([Forms(r, r) for r in references])
    return {m.name: float(m.formula(m.counter(lines).sum(0))) for m in measures}


LINES = st.lists(st.sampled_from(["a", "b", "ab", "Cd"]), max_size=7).map(" ".join)


@given(st.lists(st.tuples(LINES, LINES, LINES), min_size=1, max_size=3))
def test_the_formulas_are_sacrebleus_even_for_short_and_empty_lines(rows):
    lines, *references = map(list, zip(*rows, strict=True))
    for name, peer in {"bleu": bleu(), "chrf": CHRF(), "chrf3": CHRF(beta=3), "ter": TER()}.items():
        wanted = peer.corpus_score(lines, references).score
        assert scored(name, lines, *references)[name] == pytest.approx(wanted, abs=1e-9)


@needs_java
@pytest.mark.parametrize("language", ["de", "fr", "cs"])
def test_meteors_counts_give_the_programs_own_score_and_signature(tmp_path, language):
    lines = ["zwei hunde laufen", "der hunden le a laufen im schnee", "", "chiens noirs"]
    references = ["zwei hunde laufen", "im schnee laufen der hunde a le", "ein ball", "chien noir"]
    write_lines(tmp_path / "hyp", lines)
    write_lines(tmp_path / "ref", references)
    ours = meteor.Meteor(language, None)
    printed = shell(tmp_path, *meteor.JAVA, "-jar", ours.jar, "hyp", "ref", *ours.options).stdout
    signature, final = re.search(r"Eval ID:\s+(\S+).*Final score:\s+(\S+)", printed, re.S).groups()
    assert ours.formula(ours.count(lines, [references]).sum(0)) == pytest.approx(100 * float(final))
    assert ours.signature == signature


@needs_java
def test_english_meteor_works_from_a_path_with_a_space_and_takes_the_best_reference(
    tmp_path, monkeypatch
):
    folder = tmp_path / "my tools"
    (folder / "data").mkdir(parents=True)
    table = gzip.compress(b"0.5\nruns quickly\nsprints\n")
    (folder / "data/paraphrase-en.gz").write_bytes(table)
    jar = shutil.copy(meteor._jar(), folder / "meteor-1.5.jar")
    monkeypatch.setattr(meteor, "_jar", lambda: jar)
    english = meteor.Meteor("en", None)
    references = [["a cat", "a dog sprints"], ["a dog", "no"]]
    same, paraphrased = english.formula(english.count(["a dog", "a dog runs quickly"], references))
    assert (english.name, same) == ("meteor", pytest.approx(100))
    assert 70 < paraphrased < 90


@needs_java
def test_the_czech_table_has_meteors_name_for_the_language(tmp_path):
    (tmp_path / "paraphrase-cz.gz").touch()
    assert meteor.Meteor("cs", tmp_path).name == "meteor"


def test_a_java_that_is_only_a_stub_is_no_java(tmp_path, monkeypatch):
    (tmp_path / "java").write_text("#!/bin/sh\necho Unable to locate a Java Runtime.\nexit 1\n")
    (tmp_path / "java").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    with pytest.raises(InputError, match="METEOR needs Java"):
        meteor.Meteor("de", None)


def test_each_word_serves_one_item_of_a_key():
    red = ["rot", "rote"]
    assert probes.words_right("ein rot-weiß ball", [red, red, ["weiß"], ["-"], ["blau"]]) == (3, 5)
    assert probes.words_right("rote und rot", [red, red]) == (2, 2)


def test_colour_stems_take_any_ending_and_no_other_word():
    reference = "eine hellblaue hose , ein orangefarbenes hemd , rote schuhe , rote socken und brot"
    assert probes.stems_right("blauen orangen rotem brot grünes rotor", reference) == (3, 4)
    assert np.isnan(scored("colours", ["rot"], ["ein hund"])["colours_stems"])


@needs_shared
def test_keys_are_downloaded_from_their_commits_and_checked(mirror, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.delenv("VMMT_DATA", raising=False)  # or the user's own copy would be deleted below
    served = {
        name: shutil.copytree(SHARED / "probes" / name, mirror / commit)
        for name, commit in probes.REPOSITORIES.items()
    }
    try:
        scorer = Scorer(probes.PROBES, "de")
        found = [path for split in probes.SPLITS for path in scorer.key_files(split).values()]
        assert len(set(found)) == 15
        found[-1].unlink()
        damaged = served["mlt"] / "test_sets" / found[-1].name
        damaged.chmod(0o644)
        damaged.write_text("other")
        with pytest.raises(InputError, match="wrong checksum"):
            scorer.key_files("test_2017_mscoco")
    finally:
        for folder in served.values():
            shutil.rmtree(folder)


def test_spread_over_seeds():
    assert over_seeds([{"bleu": 1}, {"bleu": 3}]) == {"bleu": 2, "bleu_std": pytest.approx(2**0.5)}
    assert over_seeds([{"bleu": 1}]) == {"bleu": 1}


@needs_shared
@pytest.mark.parametrize(
    "path",
    sorted(ROOT.glob("benchmarks/results/**/metrics/*/*.json")),
    ids=lambda p: p.relative_to(ROOT / "benchmarks/results").as_posix(),
)
def test_committed_translations_give_the_committed_bleu(path):
    split, scores = path.parent.name, []
    references = read_lines(VAL.with_name(f"{split}.lc.norm.tok.de"))
    for file in (path.parents[2] / "translations").glob(f"*/{split}.txt"):
        if file.parent.name.split("-")[0] != path.stem:
            continue
        lines = read_lines(file)
        if "tokenizer: sentencepiece" in (path.parents[2] / "params.yaml").read_text():
            lines = list(map(MOSES.normaliser("de"), lines))
        pairs = [pair for pair in zip(lines, references, strict=True) if pair[0]]
        scores.append(scored("bleu", *map(list, zip(*pairs, strict=True))))
    # One line of val is tokenised differently in the official file.
    assert over_seeds(scores)["bleu"] == pytest.approx(
        json.loads(path.read_text())["bleu"], abs=0.1 if split == "val" else 0.006
    )
