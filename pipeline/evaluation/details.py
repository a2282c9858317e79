"""The records in which results travel from decoding to scoring, and from scoring to the report."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np
import safetensors.numpy
from pydantic import TypeAdapter

from ..support.files import read_json
from .significance import Comparison, Scores

T = TypeVar("T")
Kind = Literal["translator", "describer", "outside"]
Named = dict[str, float]  # scores or diagnostics; over several seeds, NAME_std too
Tests = dict[str, Comparison]  # by score
RESAMPLED = "resampled.safetensors"  # beside details.json, for tests across experiments


def read_record(kind: type[T], path: Path) -> T:
    return TypeAdapter(kind).validate_python(read_json(path))


def packed(resampled: dict[str, dict[str, dict[str, Scores]]]) -> bytes:
    """By test set, system and score."""
    arrays = {
        f"{test}/{system}/{name}": np.vstack(scores)
        for test, systems in resampled.items()
        for system, own in systems.items()
        for name, scores in own.items()
    }
    return safetensors.numpy.save(arrays)


def unpacked(data: bytes) -> dict[tuple[str, ...], Scores]:
    arrays = safetensors.numpy.load(data).items()
    return {tuple(key.split("/")): Scores(rows[0], rows[1:]) for key, rows in arrays}


@dataclass(frozen=True)
class Traits:
    description: str
    reads_images: bool
    control: bool
    base: str = ""  # the pretrained model that it rests on


@dataclass(frozen=True)
class Display:
    label: str
    digits: int
    headline: bool


@dataclass(frozen=True)
class Decoded:
    perplexity: float | None = None
    rows: list[int] | None = None  # of a description model: the sentences with an image
    photos: int | None = None  # if it takes photos when it translates: the sentences that had one


@dataclass(frozen=True)
class RunFigures:
    """figures.json, beside one model's translations."""

    system: Traits
    features: dict[str, Any]  # how they were made
    selected: Named  # the validation of the weights that were kept
    diagnostics: dict[str, Display]
    splits: dict[str, Decoded]


@dataclass(frozen=True)
class Condition:
    """A system under another input, such as wrong images."""

    scores: Named
    tests: Tests  # against its usual input
    baseline_tests: Tests


@dataclass(frozen=True)
class Result:
    """Of one system on one split."""

    kind: Kind
    sentences: int
    scores: Named
    runs: dict[str, Named]
    intervals: Named  # half the width of each mean's 95% interval
    tests: Tests  # against the baseline
    diagnostics: Named
    conditions: dict[str, Condition]
    photos: int | None = None  # as in Decoded


@dataclass(frozen=True)
class Lead:
    """The best translator by the main score, against the next."""

    best: str
    runner_up: str
    test: Comparison


@dataclass(frozen=True)
class SplitFacts:
    seeds: int  # of the weakest comparison
    sentences: int
    photographed: int
    main: str | None  # the score whose test is the headline
    lead: Lead | None
    notes: list[str]
    references: str = ""  # their fingerprint


def fingerprint(lines: list[str]) -> str:
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Scored:
    """One set of sentences."""

    facts: SplitFacts
    results: dict[str, Result]  # by system


@dataclass(frozen=True)
class Details:
    """runs/evaluation/details.json"""

    signatures: dict[str, str]
    significance: str  # what the test covers
    splits: dict[str, SplitFacts]
    results: dict[str, dict[str, Result]]  # by split and system
    contrasts: dict[str, Scored] = field(default_factory=dict)  # CoMMuTE and DejaVu, by title
    task: str = ""  # the languages, and any mask
    baseline: str = ""
