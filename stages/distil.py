"""Have the teachers translate the source language's captions together. A pair keeps its image."""

from pipeline.corpora.preparing import usable_pairs
from pipeline.corpora.split import Split
from pipeline.support.errors import InputError

from . import paths, run_stage, skip
from .planned import planned_params, resume
from .tokens import read_tokens, translators_tokenizer


def main() -> None:
    params = planned_params()
    if not params.distils:
        return skip(paths.DISTILLED)
    from pipeline.decoding.search import translate_in_bulk
    from pipeline.models.ensemble import load_models

    corpus, turned = params.corpus, (params.corpus.target, params.corpus.source)
    tokenizer = translators_tokenizer(params)
    raw = Split.read(paths.SOURCES, "mono", turned)
    captions, _ = usable_pairs(raw, turned, corpus.max_length, True, tokenizer)
    known = {
        line
        for name in ("train", "val")
        for line in read_tokens(name, corpus.languages, tokenizer).source
    }
    captions = captions.keep(i for i, line in enumerate(captions.target) if line not in known)
    if not len(captions):
        raise InputError("the teachers have no new caption to translate; set teacher.epochs to 0")
    folders = [paths.TEACHERS / str(seed) for seed in params.seeds]
    teachers, work = load_models(folders), resume("distil", [paths.SOURCES, *folders])
    sources = list(map(teachers.segmenters[0], captions.target))
    targets = translate_in_bulk(
        teachers, sources, params.teacher.beam, work, params.training.device
    )
    Split(sources, targets, captions.images).write(paths.DISTILLED, "mono", corpus.languages)
    work.finish()
    print(f"{len(targets)} captions translated")


if __name__ == "__main__":
    run_stage(main)
