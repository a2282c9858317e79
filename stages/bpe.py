"""Learn joint BPE on the training pairs, and apply it to what training reads."""

from pipeline.config.params import load_params
from pipeline.corpora.split import Split
from pipeline.support.files import write_text
from pipeline.text.bpe import Segmenter, learn_codes
from pipeline.text.vocabulary import Vocabulary

from . import paths, run_stage


def main() -> None:
    params = load_params()
    languages = params.corpus.languages

    def segment(name: str, source: Segmenter, target: Segmenter) -> Split:
        words = Split.read(paths.TOKENS / "training", name, languages)
        pieces = Split(
            list(map(source, words.source)), list(map(target, words.target)), words.images
        )
        pieces.write(paths.BPE, name, languages)
        return pieces

    train = Split.read(paths.TOKENS / "training", "train", languages)
    codes = learn_codes(train.source + train.target, params.bpe.merges)
    write_text(paths.BPE / "codes", codes)
    plain = Segmenter(codes)
    train = segment("train", plain, plain)
    vocabulary = Vocabulary.build(train.source, train.target)
    for name in ("val", "mono"):
        segment(name, *Segmenter.for_vocabulary(codes, vocabulary))
    print(
        f"{len(codes.splitlines()) - 1} merges, {len(vocabulary.tokens)} tokens, "
        f"{vocabulary.outputs} of them outputs"
    )


if __name__ == "__main__":
    run_stage(main)
