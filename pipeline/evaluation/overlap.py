"""BLEU and chrF3, as this project defines them: on text that is already tokenised."""

from sacrebleu.metrics import BLEU, CHRF


def bleu() -> BLEU:
    return BLEU(tokenize="none", force=True)


def chrf3() -> CHRF:
    return CHRF(beta=3)
