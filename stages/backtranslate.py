"""Give each monolingual caption a synthetic source. The pair keeps the caption's image."""

from dataclasses import replace

from pipeline import fairseq
from pipeline.corpora.split import Split
from pipeline.support.errors import InputError

from . import paths, run_stage, skip
from .planned import planned_params, resume


def main() -> None:
    params = planned_params()
    if not params.backtranslates:
        return skip(paths.SYNTHETIC)
    settings, languages = params.backtranslate, params.corpus.languages
    mono = Split.read(paths.BPE, "mono", languages)
    if not len(mono):
        raise InputError("there is no monolingual text to back-translate; set pretrain.epochs to 0")
    work, device = resume("backtranslate", [paths.BPE, paths.REVERSE]), params.training.device
    if settings.engine == "fairseq":
        sources = fairseq.backtranslate(
            paths.REVERSE, mono.target, languages, settings.beam, work, device
        )
    else:
        from pipeline.decoding.search import translate_in_bulk
        from pipeline.models.stored import TrainedModel

        model = TrainedModel.load(paths.REVERSE)
        sources = translate_in_bulk(model, mono.target, settings.beam, work, device)
    replace(mono, source=sources).write(paths.SYNTHETIC, "mono", languages)
    work.finish()
    print(f"{len(sources)} captions back-translated")


if __name__ == "__main__":
    run_stage(main)
