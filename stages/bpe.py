"""Learn joint BPE on the training pairs, and apply it to what training reads."""

from pipeline.config.params import load_params
from pipeline.corpora.split import Split
from pipeline.support.files import write_bytes, write_text
from pipeline.text.bpe import SENTENCEPIECE_FILE, Segmenter, read_codes
from pipeline.text.merges import learn_codes
from pipeline.text.pieces import learn_pieces
from pipeline.text.vocabulary import Vocabulary

from . import paths, run_stage


def main() -> None:
    params = load_params()
    languages, tokenizer = params.corpus.languages, params.corpus.tokenizer

    def segment(name: str, source: Segmenter, target: Segmenter) -> Split:
        words = Split.read(paths.TOKENS / "training", name, languages)
        pieces = Split(
            list(map(source, words.source)), list(map(target, words.target)), words.images
        )
        pieces.write(paths.BPE, name, languages)
        return pieces

    train = Split.read(paths.TOKENS / "training", "train", languages)
    lines, merges = train.source + train.target, params.bpe.merges
    if tokenizer == "sentencepiece":
        write_bytes(paths.BPE / SENTENCEPIECE_FILE, learn_pieces(lines, merges))
    else:
        (paths.BPE / SENTENCEPIECE_FILE).unlink(missing_ok=True)
        write_text(paths.BPE / "codes", learn_codes(lines, merges))
    codes = read_codes(paths.BPE)
    plain = Segmenter(codes)
    train = segment("train", plain, plain)
    vocabulary = Vocabulary.build(train.source, train.target, tokenizer=tokenizer)
    for name in ("val", "mono"):
        segment(name, *Segmenter.for_vocabulary(codes, vocabulary))
    print(f"{len(vocabulary.tokens)} tokens, {vocabulary.outputs} of them outputs")


if __name__ == "__main__":
    run_stage(main)
