"""Learn joint BPE on the training pairs, and apply it to what training reads."""

from pipeline.config.params import load_params
from pipeline.corpora.split import Split
from pipeline.support.files import write_bytes, write_text
from pipeline.text.bpe import SENTENCEPIECE_FILE
from pipeline.text.subwords import learn_subwords

from . import paths, run_stage


def main() -> None:
    params = load_params()
    languages, tokens = params.corpus.languages, paths.TOKENS / "training"
    train = Split.read(tokens, "train", languages)
    subwords = learn_subwords(train, params.bpe.merges, params.corpus.tokenizer)
    codes, vocabulary = subwords.codes, subwords.vocabulary
    if isinstance(codes, bytes):
        write_bytes(paths.BPE / SENTENCEPIECE_FILE, codes)
    else:
        (paths.BPE / SENTENCEPIECE_FILE).unlink(missing_ok=True)
        write_text(paths.BPE / "codes", codes)
    subwords.train.write(paths.BPE, "train", languages)
    for name in ("val", "mono"):
        subwords.segment(Split.read(tokens, name, languages)).write(paths.BPE, name, languages)
    print(f"{len(vocabulary.tokens)} tokens, {vocabulary.outputs} of them outputs")


if __name__ == "__main__":
    run_stage(main)
