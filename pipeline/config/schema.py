"""The type and range of every key in params.yaml. presets/defaults.yaml says what each one means."""

from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from .corpus import Bpe, Corpus, Sample
from .evaluate import Evaluate
from .features import Features
from .registry import BACKBONES, ENSEMBLE, SYSTEMS, VARIANTS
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
    one_of,
)


class Model(Section):
    backbone: Annotated[str, one_of(*BACKBONES)]
    width: Annotated[int, Field(ge=2, multiple_of=2)]
    encoder_layers: Size
    decoder_layers: Size
    dropout: Share
    heads: Size
    feedforward: Size
    cell: Cell
    base: str = "google-t5/t5-base"
    revision: str = "main"
    checksum: str = ""
    rank: Count = 8
    strength: Amount = 1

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
    image_nats: Amount = 0
    activation: Annotated[str, one_of("relu", "tanh")] = "relu"


EXECUTION = {"device", "cuda_graphs", "checkpoint_seconds"}  # how a run is made, not what it is


class Training(Section):
    batch_size: Size
    batch_unit: Annotated[str, one_of("tokens", "sentences")]
    label_smoothing: Share
    adam_beta2: Share
    clip: Amount
    precision: Precision
    device: Annotated[str, one_of("auto", "cpu", "cuda")]
    processes: Size
    cuda_graphs: bool
    checkpoint_seconds: Amount
    optimizer: Annotated[str, one_of("adam", "muon")] = "adam"
    weight_decay: Amount = 0
    validation_beam: Beam = 1


class Phase(Section):
    epochs: Amount
    lr: Annotated[float, Field(gt=0)]
    warmup: Count
    schedule: Annotated[str, one_of("linear", "inverse_sqrt", "constant", "halving")]
    sampled_words: Count
    validate_every: Size
    consistency: Amount = 0


class SelectingPhase(Phase):
    patience: Size
    average: Size = 1


class Pretrain(Phase):
    photographed: bool = False


class Teacher(Phase):
    beam: Beam
    captions: str


NO_TEACHER = Teacher(
    epochs=0,
    lr=0.005,
    warmup=50,
    schedule="linear",
    sampled_words=0,
    validate_every=1,
    beam=1,
    captions=NO_PATH,
)


class Finetune(SelectingPhase):
    start: str = NO_PATH
    start_lr: Annotated[float, Field(gt=0)] = 0.0002


class Backtranslate(Section):
    engine: Annotated[str, one_of("native", "fairseq")]
    seed: Seed
    beam: Beam
    warm_start: bool
    tag: bool = False


class Look(Section):
    enabled: bool = False
    encoder: str = "google/siglip2-base-patch16-224"
    dictionary: str = "auto"
    glossary: str = NO_PATH
    margin: Amount = 3
    weight: Amount = 16


class Decode(Section):
    beam: Beam
    length_penalty: Amount
    batch_size: Size
    precision: Precision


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
    ensemble: Annotated[list[Annotated[str, one_of(*SYSTEMS)]], Distinct] = []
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
    teacher: Teacher = NO_TEACHER
    pretrain: Pretrain
    finetune: Finetune
    decode: Decode
    look: Look = Look()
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
    def uses_translator(self) -> bool:
        """Whether decoding needs more than the search: `vmmt.Translator`."""
        return self.look.enabled or self.evaluate.contrasts != NO_PATH

    @property
    def distils(self) -> bool:
        return self.backtranslates and self.teacher.epochs > 0

    @property
    def translators(self) -> list[str]:
        """The systems, then their ensemble if there is one."""
        return [*self.systems, ENSEMBLE] if self.ensemble else self.systems

    def runs(self, system: str) -> list[str]:
        """The folders of a system's models and translations: one for each seed."""
        return [system] if system == ENSEMBLE else [f"{system}-{seed}" for seed in self.seeds]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.systems and not self.describe.variants:
            raise ValueError("systems and describe.variants are empty: there is nothing to train")
        if untrained := [name for name in self.ensemble if name not in self.systems]:
            raise ValueError(f"ensemble lists {untrained[0]}, which is not in systems")
        if len(self.ensemble) * len(self.seeds) == 1:
            raise ValueError("ensemble needs two models or more: add a system, or a seed")
        if self.describe.variants and self.corpus.mask != "none":
            raise ValueError("the description models take no corpus.mask; empty describe.variants")
        if self.look.enabled and self.corpus.mask != "none":
            raise ValueError("look.enabled needs the source's words; set corpus.mask to none")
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
    patches: bool = False


class Run(Section):
    """Everything that one training run reads. A model folder keeps a copy."""

    system: str
    seed: Seed
    source: Name
    target: Name
    data: Literal["gold", "mixed", "distilled", "reversed", "both_ways"]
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

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        """Format 1 kept one system's settings under its name."""
        if isinstance(values, dict) and "imagination" in values:
            values = dict(values)
            values["settings"] = values.pop("imagination") or {}
        return values
