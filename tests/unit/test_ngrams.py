"""The counts behind BLEU and chrF are sacrebleu's."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sacrebleu.metrics import BLEU, CHRF

from pipeline.evaluation import formulas, ngrams

LINES = st.lists(st.sampled_from(["a", "b", "ab", "ä", "😀", "\u2003"]), max_size=9).map(" ".join)
ROWS = st.integers(2, 4).flatmap(
    lambda n: st.lists(st.tuples(*[LINES] * n), min_size=1, max_size=7)
)


@settings(max_examples=150)
@given(ROWS)
def test_each_lines_counts_are_sacrebleus_with_any_number_of_references(rows):
    ours, *references = texts = list(zip(*rows, strict=True))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ngrams, "BLOCK", 3)
        bleu, chrf = ngrams.bleu_counts(texts), ngrams.chrf_counts(texts, 3)
    assert bleu.tolist() == BLEU(tokenize="none")._extract_corpus_statistics(ours, references)
    wanted = [CHRF(beta=3).sentence_score(line, others).score for line, *others in rows]
    assert formulas.chrf(chrf, 3) == pytest.approx(wanted)
    if len(references) == 1:
        assert chrf.tolist() == CHRF(beta=3)._extract_corpus_statistics(ours, references)
