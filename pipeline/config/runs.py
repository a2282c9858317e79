"""Works out what each training run reads, so that a change retrains only the runs that it touches."""

from typing import Any, Literal

from .registry import SYSTEMS
from .schema import Images, Model, Params, Run, SelectingPhase


def plan(params: Params) -> dict[str, Run | None]:
    """Every run by the name of its settings file. None marks a run that is not needed."""
    runs: dict[str, Run | None] = {"reverse": None, "reverse_fairseq": None}
    if params.backtranslates:
        runs["reverse" if params.backtranslate.engine == "native" else "reverse_fairseq"] = (
            reverse_run(params)
        )
    for system in params.systems:
        for seed in params.seeds:
            pretrain = pretrain_run(params, system, seed) if params.backtranslates else None
            runs[f"pretrain/{system}-{seed}"] = pretrain
            runs[f"finetune/{system}-{seed}"] = finetune_run(params, system, seed)
    # Crosslingual description needs the source mlm, whichever model then reads its sentences.
    readers = {variant.split("_")[0] for variant in params.describe.variants if "_" in variant}
    for seed in params.seeds:
        for kind, needed in (("lm", "lm" in readers), ("mlm", bool(readers))):
            runs[f"describe_source/{seed}/{kind}"] = (
                describe_run(params, kind, seed, "reversed") if needed else None
            )
        for variant in params.describe.variants:
            runs[f"describe/{variant}-{seed}"] = describe_run(params, variant, seed, "gold")
    return runs


def reverse_run(params: Params) -> Run:
    settings = _shared(params, "nmt", params.backtranslate.seed)
    settings["target"], settings["source"] = params.corpus.languages
    return Run(
        **settings,
        data="both_ways" if params.backtranslate.warm_start else "reversed",
        start="scratch",
        phase=params.reverse,
    )


def pretrain_run(params: Params, system: str, seed: int) -> Run:
    return Run(
        **_shared(params, system, seed),
        data="mixed",
        start="reverse" if params.backtranslate.warm_start else "scratch",
        phase=params.pretrain,
        tag=params.backtranslate.tag,
    )


def finetune_run(params: Params, system: str, seed: int) -> Run:
    settings = _shared(params, system, seed)
    if params.backtranslates and "latent" in settings:  # the KL was warmed up in pre-training
        settings["latent"] = params.latent.model_copy(update={"kl_warmup": 0})
    return Run(
        **settings,
        data="gold",
        start="pretrained" if params.backtranslates else "scratch",
        phase=params.finetune,
    )


def describe_run(params: Params, system: str, seed: int, data: Literal["gold", "reversed"]) -> Run:
    """A `reversed` run models the source language."""
    settings = params.describe
    source, target = params.corpus.languages[:: 1 if data == "gold" else -1]
    recipe = {
        "batch_size": settings.batch_size,
        "batch_unit": "sentences",
        "label_smoothing": 0.0,
        "adam_beta2": 0.999,
        "clip": 0.0,
    }
    return Run(
        system=system,
        seed=seed,
        source=source,
        target=target,
        data=data,
        start="scratch",
        model=Model(
            backbone="lstm",
            width=settings.width,
            encoder_layers=1,
            decoder_layers=1,
            dropout=settings.dropout,
            heads=1,
            feedforward=1,
            cell=settings.cell,
        ),
        training=params.training.model_copy(update=recipe),
        phase=SelectingPhase(
            epochs=settings.epochs,
            lr=settings.lr,
            warmup=0,
            schedule="constant",
            sampled_words=0,
            validate_every=1,
            patience=settings.patience,
        ),
        images=_images(params),
        optimizer=settings.optimizer,
        min_count=settings.min_count,
        tokenizer=params.corpus.tokenizer,
    )


def _images(params: Params) -> Images:
    return Images(standardize=params.features.standardize, control=params.features.control)


def _shared(params: Params, system: str, seed: int) -> dict[str, Any]:
    return {
        "system": system,
        "seed": seed,
        "source": params.corpus.source,
        "target": params.corpus.target,
        "tokenizer": params.corpus.tokenizer,
        "model": params.model,
        "training": params.training,
    } | {
        key: _images(params) if key == "images" else getattr(params, key)
        for key in SYSTEMS[system].reads
    }
