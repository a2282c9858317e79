"""Published English-to-German scores on Multi30k, lower-cased and tokenised."""

from ..config.schema import Params

SOURCES = (
    "Published figures: Calixto, Rios and Aziz (2019) for nmt, vmmt_f and vmmt_c (LSTM, means of four "
    "runs), who also quote Elliott and Kádár (2017) for imagination and Toyama et al. (2016) for "
    "model_g; Wu et al. (2021) for gated (Transformer-tiny). All had every photo. +BT is with "
    "back-translation; imagination's used other data."
)

SCORES = {
    "test_2016_flickr": {
        "nmt": {"BLEU": 35.0, "BLEU +BT": 37.7, "METEOR": 54.9, "chrF3": 61.0, "BEER": 65.2},
        "vmmt_f": {"BLEU": 37.7, "BLEU +BT": 38.4, "METEOR": 56.0, "chrF3": 62.1, "BEER": 66.6},
        "vmmt_c": {"BLEU": 37.5, "BLEU +BT": 38.4, "METEOR": 55.7, "chrF3": 61.9, "BEER": 66.5},
        "model_g": {"BLEU": 36.5, "METEOR": 56.0},
        "imagination": {"BLEU": 36.8, "BLEU +BT": 37.8, "METEOR": 55.8},
        "gated": {"BLEU": 41.96},
    },
    "test_2017_flickr": {"vmmt_f": {"BLEU": 30.1}, "vmmt_c": {"BLEU": 26.1}},
    "test_2017_mscoco": {"vmmt_f": {"BLEU": 25.5}, "vmmt_c": {"BLEU": 21.8}},
}


def has_published(params: Params) -> bool:
    corpus = params.corpus
    return (corpus.name, corpus.languages, corpus.mask) == ("multi30k", ("en", "de"), "none")
