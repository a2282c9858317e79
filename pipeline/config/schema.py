"""The type and range of every key in params.yaml. presets/defaults.yaml has defaults and meanings."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from ..support.errors import InputError
from .registry import BACKBONES, CHAT, ENSEMBLE, METRIC_FILES, SYSTEMS, VARIANTS
from .types import (
    NO_PATH,
    Amount,
    Beam,
    Cell,
    Control,
    Count,
    Distinct,
    Name,
    Optimizer,
    Precision,
    Section,
    Seed,
    Share,
    Size,
    TrainingPrecision,
    one_of,
)

FAULTS = ("overlap", "shifted", "language", "copies", "encoding", "seen")  # each stops the run
NO_BASE: dict[str, Any] = {"base": "", "revision": "", "checksum": "", "rank": 0, "strength": 1}
# The keys that hold paths, each with the stages whose plans fingerprint its contents.
PATH_KEYS = {
    "corpus.path": (),  # DVC watches it
    "corpus.images": (),  # see corpora/locating.py
    "corpus.mono": ("corpus",),
    "corpus.extra_tests": ("corpus",),
    "corpus.mask": ("mask",),
    "features.weights": ("features",),
    "model.base": (),  # a run holds its checksum
    "teacher.captions": ("corpus",),
    "finetune.start": ("corpus", "finetune"),
    "decode.judge": ("corpus", "translate", "ensemble"),
    "look.fit": ("corpus", "weigh"),
    "look.encoder": ("weigh", "translate", "ensemble"),
    "look.dictionary": ("weigh", "translate", "ensemble"),
    "look.glossary": ("translate", "ensemble", "chat"),
    "evaluate.resources": (),  # DVC watches it
    "evaluate.contrasts": ("corpus", "translate", "ensemble", "chat", "evaluate", "report"),
    "evaluate.outside": ("evaluate", "report"),
}
NAME_OR_PATH = "corpus.mask", "features.weights", "model.base", "look.encoder", "look.dictionary"


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


class Columns(Section):
    """A header, a number from 1, or auto. The image and the split may be none."""

    source: str | Size
    target: str | Size
    image: str | Size
    split: str | Size


class Corpus(Section):
    name: Annotated[str, one_of("sample", "multi30k", "folder", "table", "iapr_tc12")]
    path: str
    images: str | Annotated[list[str], Field(min_length=1)]
    source: Name
    target: Name
    tests: Annotated[list[Name], Distinct]
    max_length: Annotated[int, Field(ge=1, le=250)]
    seed: Seed
    tokenizer: Annotated[str, one_of("moses", "sentencepiece")]
    mask: str
    columns: Columns
    mono: str
    extra_tests: str
    accept: Annotated[list[Annotated[str, one_of(*FAULTS)]], Distinct]

    @property
    def languages(self) -> tuple[str, str]:
        return self.source, self.target

    @property
    def image_folders(self) -> list[Path]:
        return list(map(Path, listed(self.images)))

    def stop_at(self, fault: str, finding: str) -> None:
        if fault not in self.accept:
            raise InputError(f"{finding}\nIf this is meant, add {fault} to corpus.accept.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.source == self.target:
            raise ValueError("source and target are the same language")
        if taken := {"train", "val", "mono"} & set(self.tests):
            raise ValueError(f"tests cannot include {taken.pop()}")
        return self


class Sample(Section):
    pictures: Size
    pairs: Size
    mono: Count
    held_out: Size


class Bpe(Section):
    merges: Size


class Features(Section):
    extractor: Annotated[str, one_of("resnet50", "vgg16", "timm", "siglip")]
    weights: str
    precision: Precision
    batch_size: Count
    standardize: bool
    control: Control
    grid: Annotated[int, Field(ge=0, le=64)]


METRICS = (
    *("bleu", "chrf3", "meteor", "beer"),
    *("sacrebleu", "chrf", "ter"),
    *("colours", "people", "mlt"),
    *METRIC_FILES,
)


class Evaluate(Section):
    metrics: Annotated[list[Annotated[str, one_of(*METRICS)]], Distinct, Field(min_length=1)]
    resources: str
    baseline: str
    outside: str
    contrasts: str | Annotated[list[str], Distinct]


class Model(Section):
    backbone: Annotated[str, one_of(*BACKBONES)]
    width: Annotated[int, Field(ge=2, multiple_of=2)]
    encoder_layers: Size
    decoder_layers: Size
    dropout: Share
    heads: Size
    feedforward: Size
    cell: Cell
    base: str
    revision: str
    checksum: str
    rank: Count
    strength: Amount

    @property
    def has_base(self) -> bool:
        return self.backbone == "pretrained"

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.backbone == "transformer" and self.width % self.heads:
            fits = [n for n in range(1, self.width + 1) if self.width % n == 0]
            nearest = min(fits, key=lambda n: abs(n - self.heads))
            raise ValueError(
                f"model.heads ({self.heads}) must divide model.width ({self.width}); try {nearest}"
            )
        return self


class Latent(Section):
    size: Size
    hidden: Annotated[int, Field(ge=2, multiple_of=2)]
    image_weight: Amount
    kl_weight: Amount
    kl_warmup: Count
    image_nats: Amount
    activation: Annotated[str, one_of("relu", "tanh")]
    max_scale: Amount


EXECUTION = {"device", "cuda_graphs", "checkpoint_seconds"}  # how a run is made, not what it is


class Training(Section):
    batch_size: Size
    batch_unit: Annotated[str, one_of("tokens", "sentences")]
    label_smoothing: Share
    adam_beta2: Share
    clip: Amount
    precision: TrainingPrecision
    device: Annotated[str, one_of("auto", "cpu", "cuda")]
    processes: Size
    cuda_graphs: bool
    checkpoint_seconds: Amount
    optimizer: Annotated[str, one_of("adam", "muon")]
    weight_decay: Amount
    validation_beam: Beam


class Phase(Section):
    epochs: Amount
    lr: Annotated[float, Field(gt=0)]
    warmup: Count
    schedule: Annotated[str, one_of("linear", "inverse_sqrt", "constant", "halving")]
    sampled_words: Count
    validate_every: Annotated[float, Field(gt=0)]
    consistency: Amount


class SelectingPhase(Phase):
    patience: Size
    average: Size


class Pretrain(Phase):
    photographed: bool


class Teacher(Phase):
    beam: Beam
    captions: str


class Lessons(Section):
    enabled: bool
    seed: Seed
    captions: Size
    news: Count
    everyday: Count
    written: Count
    terms: Annotated[float, Field(ge=0, le=1)]
    tags: Annotated[float, Field(ge=0, le=1)]


class Finetune(SelectingPhase):
    start: str
    start_lr: Annotated[float, Field(gt=0)]


class Backtranslate(Section):
    engine: Annotated[str, one_of("native", "fairseq")]
    seed: Seed
    beam: Beam
    warm_start: bool
    tag: bool


class Look(Section):
    enabled: bool
    encoder: str
    dictionary: str
    glossary: str
    fit: str | Annotated[list[str], Distinct]

    @property
    def fits(self) -> list[Path]:
        return [Path(each) for each in listed(self.fit) if each != NO_PATH]


class Chat(Section):
    """How one chat model is asked."""

    endpoint: str
    key_variable: Annotated[str, Field(pattern=r"^[A-Z][A-Z0-9_]*$")]
    revision: str
    prompt: str
    images: bool
    photo_size: Annotated[int, Field(ge=32)]
    tiles: bool
    beam: Beam
    max_tokens: Count
    cache: bool
    timeout: Annotated[float, Field(gt=0)]
    retries: Count
    parallel: Annotated[int, Field(ge=1, le=256)]

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if "{text}" not in self.prompt:
            raise ValueError("the prompt must have {text}, in whose place the sentence goes")
        if self.endpoint and not re.fullmatch(r"https?://[^\s/@?#]+[^\s@?#]*", self.endpoint):
            raise ValueError(
                "the endpoint must be like http://localhost:8000/v1, with no password or query; "
                f"a key goes in the environment, as {self.key_variable}"
            )
        return self


DELIVERY = {"key_variable", "cache", "timeout", "retries", "parallel"}  # these change no answer


class ChatSystem(Chat):
    model: Annotated[str, Field(min_length=1)]


class Chats(Chat):
    systems: dict[Name, ChatSystem]

    @model_validator(mode="before")
    @classmethod
    def _completed(cls, values: Any) -> Any:
        """A system is a model's name, or settings of its own over the shared ones."""
        if not (isinstance(values, dict) and isinstance(values.get("systems"), dict)):
            return values
        shared = {key: values[key] for key in Chat.model_fields if key in values}
        systems = values["systems"].items()
        own = {n: shared | (s if isinstance(s, dict) else {"model": s}) for n, s in systems}
        return values | {"systems": own}


class Decode(Section):
    beam: Beam
    length_penalty: Amount
    batch_size: Size
    precision: Precision
    judge: str
    command: bool


class Describe(Section):
    variants: Annotated[list[Annotated[str, one_of(*VARIANTS)]], Distinct]
    width: Annotated[int, Field(ge=2, multiple_of=2)]
    cell: Cell
    dropout: Share
    min_count: Size
    optimizer: Optimizer
    lr: Annotated[float, Field(gt=0)]
    batch_size: Size
    epochs: Amount
    patience: Size


class Params(Section):
    """A section with a system's name holds that system's own settings, which its file checks."""

    model_config = ConfigDict(extra="allow")

    systems: Annotated[list[Annotated[str, one_of(*SYSTEMS)]], Distinct]
    seeds: Annotated[list[Seed], Distinct, Field(min_length=1)]
    ensemble: Annotated[list[Annotated[str, one_of(*SYSTEMS)]], Distinct]
    kl_free_bits: Amount
    corpus: Corpus
    sample: Sample
    bpe: Bpe
    features: Features
    model: Model
    latent: Latent
    training: Training
    reverse: SelectingPhase
    backtranslate: Backtranslate
    teacher: Teacher
    pretrain: Pretrain
    lessons: Lessons
    finetune: Finetune
    decode: Decode
    look: Look
    chat: Chats
    describe: Describe
    evaluate: Evaluate

    @classmethod
    def known_keys(cls) -> list[str]:
        return [*cls.model_fields, *SYSTEMS]

    @property
    def continues(self) -> bool:
        return self.finetune.start != NO_PATH

    @property
    def backtranslates(self) -> bool:
        return bool(self.systems) and self.pretrain.epochs > 0 and not self.continues

    @property
    def warm_starts(self) -> bool:
        """A base needs no start from the reverse model."""
        return self.backtranslate.warm_start and not self.model.has_base

    @property
    def distils(self) -> bool:
        return self.backtranslates and self.teacher.epochs > 0

    @property
    def translators(self) -> list[str]:
        """The systems, their ensemble if there is one, and the chat models."""
        return [*self.systems, *[ENSEMBLE] * bool(self.ensemble), *self.chat.systems]

    def runs(self, system: str) -> list[str]:
        """The folders of a system's models and translations: one for each seed."""
        if system in self.chat.systems:
            return [f"{CHAT}/{system}"]
        return [system] if system == ENSEMBLE else [f"{system}-{seed}" for seed in self.seeds]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not (self.translators or self.describe.variants):
            raise ValueError("systems and describe.variants are empty: there is nothing to train")
        if untrained := [name for name in self.ensemble if name not in self.systems]:
            raise ValueError(f"ensemble lists {untrained[0]}, which is not in systems")
        if len(self.ensemble) * len(self.seeds) == 1:
            raise ValueError("ensemble needs two models or more: add a system, or a seed")
        if self.describe.variants and self.corpus.mask != "none":
            raise ValueError("the description models take no corpus.mask; empty describe.variants")
        if taken := self.chat.systems.keys() & {*SYSTEMS, *VARIANTS, ENSEMBLE}:
            raise ValueError(f"chat.systems: {taken.pop()} is the name of a system; choose another")
        if self.chat.systems and self.corpus.mask != "none":
            raise ValueError("chat.systems would read the hidden words; set corpus.mask to none")
        if self.look.enabled and self.corpus.mask != "none":
            raise ValueError("look.enabled needs the source's words; set corpus.mask to none")
        if self.decode.judge != NO_PATH and self.corpus.mask != "none":
            raise ValueError("decode.judge would read the hidden words; set corpus.mask to none")
        if self.decode.command and self.corpus.mask != "none":
            raise ValueError("decode.command needs the source's words; set corpus.mask to none")
        if self.lessons.enabled and self.corpus.mask != "none":
            raise ValueError("lessons.enabled needs the source's words; set corpus.mask to none")
        if self.backtranslates and self.reverse.epochs == 0:
            raise ValueError(
                "reverse.epochs is 0; set pretrain.epochs to 0 to skip back-translation"
            )
        if self.backtranslates and self.backtranslate.engine == "fairseq":
            if self.model.has_base:
                raise ValueError("model.backbone: pretrained needs backtranslate.engine: native")
            if self.backtranslate.warm_start:
                raise ValueError("backtranslate.warm_start needs backtranslate.engine: native")
            if self.reverse.average > 1:
                raise ValueError("reverse.average needs backtranslate.engine: native")
            if self.reverse.consistency:
                raise ValueError("reverse.consistency needs backtranslate.engine: native")
            if self.model.backbone == "lstm" and self.model.cell == "gru":
                raise ValueError(
                    "fairseq has no GRU; set model.cell: lstm or use the native engine"
                )
        return self


class Images(Section):
    standardize: bool
    control: Control
    patches: bool


class Run(Section):
    """Everything that one training run reads. A model folder keeps a copy."""

    system: str
    seed: Seed
    source: Name
    target: Name
    data: Literal["gold", "mixed", "distilled", "reversed", "both_ways", "lessons"]
    start: Literal["scratch", "reverse", "teacher", "pretrained", "stored"]
    model: Model
    training: Training
    phase: SelectingPhase | Phase
    images: Images | None = None
    latent: Latent | None = None
    kl_free_bits: Amount = 0
    settings: dict[str, Any] = {}  # the system's own
    optimizer: Optimizer | Literal["muon"] = "adam"
    min_count: Size = 1
    tag: bool = False
    tokenizer: str = "moses"
    photographed: bool = False  # only the synthetic pairs that have an image are used

    @property
    def languages(self) -> tuple[str, str]:
        return self.source, self.target

    @classmethod
    def stored(cls, values: dict[str, Any]) -> Self:
        """From a model folder of any format. A key that its release lacked says what it did."""
        values = dict(values)
        if "imagination" in values:  # format 1 kept this system's settings under its name
            own = values.pop("imagination")
            values["settings"] = {"nats": 0} | own if own else {}
        selecting = {"average": 1} if "patience" in values["phase"] else {}
        lacked: dict[str, dict[str, Any]] = {
            "model": NO_BASE,
            "training": {"optimizer": "adam", "weight_decay": 0, "validation_beam": 1},
            "phase": {"consistency": 0} | selecting,
            "images": {"patches": False},
            "latent": {"image_nats": 0, "activation": "relu", "max_scale": 0},
        }
        return cls.model_validate(
            values | {k: v | values[k] for k, v in lacked.items() if values[k]}
        )
