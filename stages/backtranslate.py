"""Give each monolingual caption a synthetic source. The pair keeps the caption's image."""

from dataclasses import replace

from pipeline import fairseq
from pipeline.config.params import load_params
from pipeline.corpora.split import Split
from pipeline.support.errors import InputError
from pipeline.support.resume import Resume

from . import paths, run_stage, skip


def main() -> None:
    params = load_params()
    if not params.backtranslates:
        return skip(paths.SYNTHETIC)
    settings, languages = params.backtranslate, params.corpus.languages
    mono = Split.read(paths.BPE, "mono", languages)
    if not len(mono):
        raise InputError("there is no monolingual text to back-translate; set pretrain.epochs to 0")
    inputs, code = [paths.BPE, paths.REVERSE], ["decoding", "models", "ops", "fairseq.py"]
    resume = Resume(paths.RESUME / "backtranslate", settings.model_dump(), inputs, code)
    if settings.engine == "fairseq":
        sources = fairseq.backtranslate(mono.target, languages, settings.beam, resume)
    else:
        from pipeline.decoding.backtranslate import backtranslate

        sources = backtranslate(paths.REVERSE, mono.target, settings.beam, resume)
    replace(mono, source=sources).write(paths.SYNTHETIC, "mono", languages)
    resume.finish()
    print(f"{len(sources)} captions back-translated")


if __name__ == "__main__":
    run_stage(main)
