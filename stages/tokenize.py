"""Tokenise every split, drop unusable training pairs, and learn how words are capitalised."""

from pipeline.config.params import load_params
from pipeline.corpora.split import TRAINING_SPLITS, Split, part_of
from pipeline.support.errors import InputError
from pipeline.support.files import write_json, write_lines
from pipeline.text.prepare import tokenize_split, usable_pairs
from pipeline.text.truecase import Truecaser

from . import paths, run_stage


def main() -> None:
    corpus = load_params().corpus
    filtered = {}
    for name in (*TRAINING_SPLITS, *corpus.tests):
        raw = Split.read(paths.CORPUS / part_of(name), name, corpus.languages)
        if name in ("train", "mono"):
            tokens, filtered[name] = usable_pairs(
                raw, corpus.languages, corpus.max_length, name == "mono", corpus.tokenizer
            )
            print(
                f"{name}:",
                ", ".join(
                    f"{count} {what.replace('_', ' ')}" for what, count in filtered[name].items()
                ),
            )
        else:
            tokens = tokenize_split(raw, corpus.languages, corpus.tokenizer)
        if name == "train":
            if not len(tokens):
                raise InputError(
                    "no training pair is left: each has an empty side or is over corpus.max_length"
                )
            cases = {
                language: Truecaser.learn(lines).forms if corpus.tokenizer == "moses" else {}
                for language, lines in zip(corpus.languages, (raw.source, raw.target), strict=True)
            }
            write_json(paths.TOKENS / "training" / "truecase.json", cases)
        tokens.write(paths.TOKENS / part_of(name), name, corpus.languages)
    write_json(paths.TOKENS / "filtered.json", filtered)
    write_lines(paths.TOKENS / "tests" / "splits.txt", corpus.tests)


if __name__ == "__main__":
    run_stage(main)
