"""The fairseq engine, for real."""

import os

import pytest

from pipeline import fairseq
from pipeline.corpora.split import Split
from pipeline.evaluation.formulas import bleu
from pipeline.support.errors import InputError
from pipeline.support.files import read_json, read_lines
from pipeline.text.tokenizers import MOSES

from ..helpers import TINY, make_workspace, run_stages


def test_fairseq_back_translates_and_the_graph_goes_on(tmp_path):
    try:
        fairseq.program("train")
    except InputError:
        if os.environ.get("CI"):
            raise
        pytest.skip("needs `make fairseq`")
    learns = (
        "sample.pairs=100",
        "model.width=32",
        "reverse.epochs=10",
        "reverse.lr=0.01",
        "reverse.validate_every=10",
    )
    folder = make_workspace(
        tmp_path / "x", *TINY, *learns, "backtranslate.engine=fairseq", "systems=[nmt]"
    )
    run_stages(folder)
    assert "done training" in (folder / "runs/reverse/train.log").read_text("utf-8")
    synthetic = Split.read(folder / "data/synthetic", "mono", ("en", "de"))
    assert synthetic.target == read_lines(folder / "data/bpe/mono.de")
    # The sample repeats itself, so many of these captions have a gold translation.
    train = Split.read(folder / "data/bpe", "train", ("en", "de"))
    gold = dict(zip(train.target, map(MOSES.join, train.source), strict=True))
    pairs = [
        (MOSES.join(s), gold[t])
        for s, t in zip(synthetic.source, synthetic.target, strict=True)
        if t in gold
    ]
    assert (
        bleu().corpus_score([ours for ours, _ in pairs], [[theirs for _, theirs in pairs]]).score
        > 60
    )
    assert "bleu" in read_json(folder / "metrics/test/nmt.json")
