"""A trained model as a folder that needs nothing else. docs/formats.md describes the files."""

import hashlib
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import safetensors.torch
from pydantic import ValidationError

from ..config.schema import Run
from ..support.errors import InputError
from ..support.files import read_json, staged, write_json
from ..text.bpe import Segmenter
from ..text.vocabulary import Vocabulary
from .system import System
from .systems import build, require_known

FORMAT = 1


@dataclass
class TrainedModel:
    system: System
    run: Run
    vocabulary: Vocabulary
    codes: str  # BPE merges; empty for a model of whole words
    truecase: dict[str, str]
    features: dict[str, Any]  # how the image features were made; empty if it uses none
    summary: dict[str, Any] = field(default_factory=dict)  # of its training

    @cached_property
    def segmenters(self) -> tuple[Callable[[str], str], Callable[[str], str]]:
        return Segmenter.for_vocabulary(self.codes, self.vocabulary) if self.codes else (str, str)

    def encode_sources(self, tokenised: Iterable[str]) -> list[list[int]]:
        return [self.vocabulary.encode(self.segmenters[0](line)) for line in tokenised]

    def encode_targets(self, tokenised: Iterable[str]) -> list[list[int]]:
        return [self.vocabulary.encode_target(self.segmenters[1](line)) for line in tokenised]

    def save(self, folder: Path) -> None:
        weights = {
            name: value.cpu().contiguous() for name, value in self.system.state_dict().items()
        }
        files = {
            "weights.safetensors": safetensors.torch.save(weights),
            "vocabulary.txt": "".join(f"{token}\n" for token in self.vocabulary.tokens).encode(),
            "bpe.codes": self.codes.encode(),
            "truecase.json": json.dumps(self.truecase, ensure_ascii=False).encode(),
        }
        manifest = {
            "format": FORMAT,
            "run": self.run.model_dump(),
            "outputs": self.vocabulary.outputs,
            "features": self.features,
            "summary": self.summary,
            "sha256": {name: hashlib.sha256(data).hexdigest() for name, data in files.items()},
        }
        with staged(folder) as draft:
            write_json(draft / "model.json", manifest)
            for name, data in files.items():
                (draft / name).write_bytes(data)

    @classmethod
    def load(cls, folder: Path) -> Self:
        path = folder / "model.json"
        if not path.is_file():
            raise InputError(f"{folder} is not a model folder: it has no model.json")
        manifest = read_json(path)

        def read(name: str) -> bytes:
            data = (folder / name).read_bytes()
            if hashlib.sha256(data).hexdigest() != manifest["sha256"][name]:
                raise InputError(
                    f"{folder / name} is damaged: its checksum differs from model.json's"
                )
            return data

        try:
            if manifest["format"] > FORMAT:
                raise InputError(
                    f"{path} has format {manifest['format']}, and this vmmt reads up to {FORMAT}; "
                    "upgrade vmmt"
                )
            run = Run.model_validate(manifest["run"])
            require_known(run.system, path)
            tokens = read("vocabulary.txt").decode().split("\n")[:-1]
            vocabulary = Vocabulary(tuple(tokens), manifest["outputs"])
            system = build(run, vocabulary, manifest["features"].get("size", 0))
            system.load_state_dict(safetensors.torch.load(read("weights.safetensors")))
            codes, truecase = read("bpe.codes").decode(), json.loads(read("truecase.json"))
            return cls(
                system.eval(),
                run,
                vocabulary,
                codes,
                truecase,
                manifest["features"],
                manifest["summary"],
            )
        except (KeyError, TypeError, ValidationError, RuntimeError) as error:
            raise InputError(f"{path} is damaged: {error}") from None
