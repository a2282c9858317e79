"""A trained model as a folder that needs at most its base. docs/formats.md describes the files."""

import hashlib
import json
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import safetensors.torch

from ..bases.base_tokenizer import tokenizer_of
from ..config.schema import Run
from ..corpora.seen import SEEN_FILE, Seen
from ..support.errors import InputError
from ..support.files import json_text, read_json, write_together
from ..text.tokenizers import Step, Tokenizer
from ..text.vocabulary import Frame, Vocabulary
from .system import System
from .systems import build, require_known

FORMAT = 4
JUDGE, SENSES = "judge", "senses.json"
UNSURE = -0.8  # for a model that has no threshold of its own: that of pretrained/multi30k-en-de


@dataclass
class TrainedModel:
    system: System
    run: Run
    vocabulary: Vocabulary
    codes: bytes  # empty for a model of whole words, and where a base has them
    truecase: dict[str, str]
    features: dict[str, Any]  # how the image features were made; empty if it uses none
    summary: dict[str, Any] = field(default_factory=dict)  # of its training
    judge: "TrainedModel | None" = None  # reranks its translations
    seen: Seen = field(default_factory=Seen)  # the sentences that it was trained on
    senses: dict[str, Any] = field(
        default_factory=dict
    )  # its weights for inferring them, if fitted

    def __getstate__(self) -> dict[str, Any]:
        """Without the cached properties, which cannot be pickled."""
        return vars(replace(self))

    @property
    def unsure(self) -> float:
        """The log-probability for each word under which a translation needs a look."""
        return self.summary.get("selected", {}).get("unsure", UNSURE)

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return tokenizer_of(self.run)

    @cached_property
    def segmenters(self) -> tuple[Step, Step]:
        return self.tokenizer.segmenters(self.codes, self.run.languages, self.vocabulary)

    def text(self, ids: Sequence[int]) -> str:
        """The normalised text that a translation's ids stand for."""
        return self.tokenizer.join(self.vocabulary.decode(ids))

    def readable(self, lines: Iterable[str]) -> list[str]:
        return self.tokenizer.readable(lines, self.run.target, self.truecase)

    def encode_sources(self, tokenised: Iterable[str]) -> list[list[int]]:
        return [self.vocabulary.encode(self.segmenters[0](line)) for line in tokenised]

    def encode_targets(self, tokenised: Iterable[str]) -> list[list[int]]:
        return [self.vocabulary.encode_target(self.segmenters[1](line)) for line in tokenised]

    def save(self, folder: Path | str) -> None:
        """Files in the folder that are not a model's are left alone. An earlier judge is a model's."""
        weights = {  # copies, since safetensors refuses weights that a system ties
            name: value.cpu().contiguous().clone()
            for name, value in self.system.state_dict().items()
        }
        files = {
            "weights.safetensors": safetensors.torch.save(weights),
            "vocabulary.txt": "".join(f"{token}\n" for token in self.vocabulary.tokens).encode(),
            "truecase.json": json.dumps(self.truecase, ensure_ascii=False).encode(),
        }
        if self.codes:
            files[self.tokenizer.codes_file] = self.codes
        if self.seen.data:
            files[SEEN_FILE] = self.seen.data
        if self.senses:
            files[SENSES] = json.dumps(self.senses).encode()
        manifest = {
            "format": FORMAT,
            "run": self.run.model_dump(),
            "outputs": self.vocabulary.outputs,
            "frame": self.vocabulary.frame,
            "features": self.features,
            "summary": self.summary,
            "sha256": {name: hashlib.sha256(data).hexdigest() for name, data in files.items()},
        }
        judge = Path(folder, JUDGE)
        if judge.is_symlink():  # what it leads to is another model
            judge.unlink()
        if self.judge:
            self.judge.save(judge)
        elif (judge / "model.json").exists():
            shutil.rmtree(judge)
        write_together(Path(folder), files | {"model.json": json_text(manifest).encode()})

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
            require_known(manifest["run"]["system"], path)
            run = Run.stored(manifest["run"])
            tokens = read("vocabulary.txt").decode().split("\n")[:-1]
            frame = Frame(*map(tuple, manifest.get("frame", ())))  # since format 3
            vocabulary = Vocabulary(tuple(tokens), manifest["outputs"], frame)
            features = manifest["features"]
            system = build(run, vocabulary, features.get("size", 0), features.get("patch_size", 0))
            _fill(system, read("weights.safetensors"), f"{folder}: the weights of {run.system}")
            codes_file = tokenizer_of(run).codes_file
            codes = read(codes_file) if codes_file in manifest["sha256"] else b""
            truecase = json.loads(read("truecase.json"))
            return cls(
                system.eval(),
                run,
                vocabulary,
                codes,
                truecase,
                features,
                manifest["summary"],
                cls.load(folder / JUDGE) if (folder / JUDGE).exists() else None,
                Seen.read(folder),
                json.loads(read(SENSES)) if SENSES in manifest["sha256"] else {},
            )
        except (KeyError, TypeError, ValueError, RuntimeError) as error:
            raise InputError(f"{path} is damaged: {error}") from None


def _fill(system: System, weights: bytes, name: str) -> None:
    try:
        system.load_state_dict(safetensors.torch.load(weights))
    except RuntimeError as error:
        first = str(error).splitlines()[1].strip()  # torch lists the misfits under a heading
        raise InputError(
            f"{name} do not fit that system's present code; "
            f"use the code and settings that trained it, or train it again. {first}"
        ) from None
