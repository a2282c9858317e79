"""Learn joint BPE on the training pairs, and apply it to what training reads."""

from pipeline.corpora.preparing import learn_subwords
from pipeline.support.files import write_bytes

from . import paths, run_stage
from .planned import planned_params
from .tokens import read_tokens, translators_tokenizer


def main() -> None:
    params = planned_params()
    languages, tokenizer = params.corpus.languages, translators_tokenizer(params)
    train = read_tokens("train", languages, tokenizer)
    subwords = learn_subwords(train, languages, params.bpe.merges, tokenizer)
    vocabulary = subwords.vocabulary
    write_bytes(paths.BPE / tokenizer.codes_file, subwords.codes)
    subwords.train.write(paths.BPE, "train", languages)
    for name in ("val", "mono"):
        pieces = read_tokens(name, languages, tokenizer).map(*subwords.segmenters)
        pieces.write(paths.BPE, name, languages)
    print(f"{len(vocabulary.tokens)} tokens, {vocabulary.outputs} of them outputs")


if __name__ == "__main__":
    run_stage(main)
