"""Works out what each training run reads, so that a change retrains only the runs that it touches."""

from pathlib import Path
from typing import Any, Literal, TypeVar

from ..config.params import validated
from ..config.registry import DESCRIBERS
from ..config.schema import DELIVERY, NO_BASE, Images, Model, Params, Phase, Run, SelectingPhase
from ..models import system_class
from ..support.errors import InputError
from ..support.files import read_json

P = TypeVar("P", bound=Phase)
READABLE = ("images", "patches", "latent")


def plan(params: Params) -> dict[str, Run | None]:
    """Every run by the name of its settings file. None marks a run that is not needed."""
    for system in params.model_extra or ():
        own_settings(params, system)
    runs: dict[str, Run | None] = {"reverse": None}
    if params.backtranslates:
        runs["reverse"] = reverse_run(params)
    for seed in params.seeds:
        runs[f"teach/{seed}"] = teacher_run(params, seed) if params.distils else None
    for system in params.systems:
        for seed in params.seeds:
            pretrains = params.backtranslates and system_class(system).learns
            pretrain = pretrain_run(params, system, seed) if pretrains else None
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


def reads(system: str) -> set[str]:
    """What the system's file asks for. Whatever sees an image at test reads images."""
    cls = system_class(system)
    if unknown := set(cls.reads) - set(READABLE):
        raise InputError(f"{system} reads {unknown.pop()!r}; choose from {', '.join(READABLE)}")
    sees = cls.needs_image_at_test or "patches" in cls.reads
    return {*cls.reads, *(["images"] if sees else [])}


def needing_images(params: Params) -> list[str]:
    return [name for name in params.systems if "images" in reads(name)] + params.describe.variants


def own_settings(params: Params, system: str) -> dict[str, Any]:
    """The section with the system's name, checked and completed by its file."""
    kind = system_class(system).Settings
    if kind.model_fields and system in Params.model_fields:
        raise InputError(f"params.yaml has a section {system} already; rename {system}.py")
    return validated(
        kind, (params.model_extra or {}).get(system, {}), "settings", system
    ).model_dump()


def chat_systems(params: Params) -> dict[str, dict[str, Any]]:
    """What decides each chat model's answers. One that runs here is pinned."""
    from ..bases.chat_models import required_chat_model

    found = {}
    for name, row in params.chat.systems.items():
        found[name] = row.model_dump(exclude=DELIVERY)
        if not row.endpoint:
            found[name]["revision"] = required_chat_model(row.model, row.revision).revision
    return found


def reverse_run(params: Params) -> Run:
    settings = _shared(params, "nmt", params.backtranslate.seed)
    settings["target"], settings["source"] = params.corpus.languages
    network(params, (settings["source"], settings["target"]))
    return Run(
        **settings,
        data="both_ways" if params.warm_starts else "reversed",
        start="scratch",
        phase=params.reverse,
    )


def teacher_run(params: Params, seed: int) -> Run:
    return Run(
        **_shared(params, "nmt", seed),
        data="mixed",
        start=_first_start(params),
        phase=_plain(Phase, params.teacher),
        tag=params.backtranslate.tag,
    )


def pretrain_run(params: Params, system: str, seed: int) -> Run:
    return Run(
        **_shared(params, system, seed),
        data="distilled" if params.distils else "mixed",
        start="teacher" if params.distils else _first_start(params),
        phase=_plain(Phase, params.pretrain),
        photographed=params.pretrain.photographed,
        tag=params.backtranslate.tag,
    )


def finetune_run(params: Params, system: str, seed: int) -> Run:
    settings = _shared(params, system, seed)
    if not system_class(system).learns:
        if not settings["model"].has_base:
            raise InputError(f"the system {system} needs model.backbone: pretrained")
        idle = params.finetune.model_copy(update={"epochs": 0})
        return Run(**settings, data="gold", start="scratch", phase=_plain(SelectingPhase, idle))
    if params.backtranslates and "latent" in settings:  # the KL was warmed up in pre-training
        settings["latent"] = params.latent.model_copy(update={"kl_warmup": 0})
    if params.lessons.enabled and not settings["model"].has_base:
        raise InputError("lessons.enabled needs model.backbone: pretrained")
    phase = params.finetune
    if params.continues:
        phase = phase.model_copy(update={"lr": min(phase.lr, phase.start_lr)})
    return Run(
        **settings,
        data="lessons" if params.lessons.enabled else "gold",
        start="stored"
        if params.continues
        else "pretrained"
        if params.backtranslates
        else "scratch",
        phase=_plain(SelectingPhase, phase),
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
        "optimizer": "adam",
        "weight_decay": 0.0,
        "validation_beam": 1,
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
            **NO_BASE,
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
            consistency=0,
            average=1,
        ),
        images=_images(params, system),
        optimizer=settings.optimizer,
        min_count=settings.min_count,
        tokenizer=params.corpus.tokenizer,
    )


def _first_start(params: Params) -> Literal["reverse", "scratch"]:
    return "reverse" if params.warm_starts else "scratch"


def _plain(kind: type[P], phase: Phase) -> P:
    return kind(**phase.model_dump(include=set(kind.model_fields)))


def network(params: Params, languages: tuple[str, str]) -> Model:
    """The translators' network. A base is pinned, and refused if it lacks these languages."""
    model = _stored_shape(params) if params.continues else params.model
    if not model.has_base:
        return model
    from ..bases.base_tokenizer import frame_of
    from ..bases.snapshot import pinned

    frame_of(model, languages)  # before any weights are downloaded
    return pinned(model)


def _stored_shape(params: Params) -> Model:
    """The network of finetune.start, with the dropout of these settings."""
    path = Path(params.finetune.start) / "model.json"
    if not path.is_file():
        raise InputError(f"finetune.start: {path.parent} is not a model folder")
    try:
        stored = Run.stored(read_json(path)["run"])
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged: {error}") from None
    for key in ("source", "target", "tokenizer"):
        if (theirs := getattr(stored, key)) != getattr(params.corpus, key):
            raise InputError(f"finetune.start: {path.parent} needs corpus.{key}={theirs}")
    if stored.system in DESCRIBERS:
        raise InputError(f"finetune.start: {path.parent} is a description model")
    return stored.model.model_copy(update={"dropout": params.model.dropout})


def _images(params: Params, system: str) -> Images:
    cls = system_class(system)
    return Images(
        standardize=params.features.standardize,
        control=cls.control or params.features.control,
        patches="patches" in cls.reads,
    )


def _shared(params: Params, system: str, seed: int) -> dict[str, Any]:
    settings: dict[str, Any] = {
        "system": system,
        "seed": seed,
        "source": params.corpus.source,
        "target": params.corpus.target,
        "tokenizer": params.corpus.tokenizer,
        "model": network(params, params.corpus.languages),
        "training": params.training,
        "optimizer": params.training.optimizer,
        "settings": own_settings(params, system),
    }
    if "images" in reads(system):
        settings["images"] = _images(params, system)
    if "latent" in reads(system):
        settings |= {"latent": params.latent, "kl_free_bits": params.kl_free_bits}
    return settings
