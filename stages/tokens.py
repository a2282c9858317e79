"""Where data/tokens keeps a split. A base's own form of it lies beside the corpus's."""

from pathlib import Path

from pipeline.bases.base_tokenizer import tokenizer_for
from pipeline.config.schema import Params
from pipeline.corpora.split import Split, part_of
from pipeline.planning.runs import network
from pipeline.text.tokenizers import TOKENIZERS, Tokenizer

from . import paths


def folder_of(name: str, tokenizer: Tokenizer) -> Path:
    folder = paths.TOKENS / part_of(name)
    return folder if tokenizer.name in TOKENIZERS else folder / tokenizer.name


def read_tokens(name: str, languages: tuple[str, str], tokenizer: Tokenizer) -> Split:
    return Split.read(folder_of(name, tokenizer), name, languages)


def translators_tokenizer(params: Params) -> Tokenizer:
    corpus = params.corpus
    return tokenizer_for(corpus.tokenizer, network(params, corpus.languages), corpus.languages)
