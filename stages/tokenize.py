"""Tokenise every split, drop unusable training pairs, and learn how words are capitalised."""

from pipeline.config.schema import Corpus
from pipeline.corpora.preparing import tokenize_split, usable_pairs
from pipeline.corpora.split import TRAINING_SPLITS, Split, part_of
from pipeline.support.errors import InputError
from pipeline.support.files import write_json, write_lines
from pipeline.text.tokenizers import TOKENIZERS, Tokenizer

from . import paths, run_stage
from .planned import planned_params
from .tokens import folder_of, translators_tokenizer


def main() -> None:
    params = planned_params()
    corpus, tokenizer = params.corpus, translators_tokenizer(params)
    filtered = tokenize(corpus, tokenizer)
    if (scored := TOKENIZERS[corpus.tokenizer]) is not tokenizer:
        tokenize(corpus, scored)
    for name, counts in filtered.items():
        print(f"{name}:", ", ".join(f"{n} {what.replace('_', ' ')}" for what, n in counts.items()))
    write_json(paths.TOKENS / "filtered.json", filtered)
    write_lines(paths.TOKENS / "tests" / "splits.txt", corpus.tests)


def tokenize(corpus: Corpus, tokenizer: Tokenizer) -> dict[str, dict[str, int]]:
    """Returns how many training pairs were read, dropped and kept."""
    filtered, languages = {}, corpus.languages
    for name in (*TRAINING_SPLITS, *corpus.tests):
        raw = Split.read(paths.CORPUS / part_of(name), name, languages)
        if name in ("train", "mono"):
            tokens, filtered[name] = usable_pairs(
                raw, languages, corpus.max_length, name == "mono", tokenizer
            )
        else:
            tokens = tokenize_split(raw, languages, tokenizer)
        if name == "train":
            if not len(tokens):
                raise InputError(
                    "no training pair is left: each has an empty side or is over corpus.max_length"
                )
            cases = zip(languages, map(tokenizer.cases, (raw.source, raw.target)), strict=True)
            write_json(folder_of(name, tokenizer) / "truecase.json", dict(cases))
        tokens.write(folder_of(name, tokenizer), name, languages)
    return filtered


if __name__ == "__main__":
    run_stage(main)
