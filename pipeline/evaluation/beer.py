"""BEER 2.0 (Stanojević and Sima'an), computed from its published weights."""

import math
from collections import Counter
from collections.abc import Hashable
from pathlib import Path

from ..support.download import fetch
from ..support.errors import InputError
from ..support.files import read_lines

SOURCE = "stanojevic/beer/b54e7ed5aa64df86eb1a59e4ce3c69ed1ec516e9/models/default"
FILES = {
    "core_model": "b68487390ce64273cce41b0c695fcecd7025f9fdaed5ded815767ec3ff00771b",
    "feature_names_mapping": "d362440f873c3420b005079f0046edc52807d596858ea714d83b31fff82ed76c",
}
OFFSET, SLOPE = 8.580459341342790, 20.51272094172102


class Beer:
    def __init__(self, folder: Path | None) -> None:
        """The weights come from `folder` if it has them, and are downloaded otherwise."""
        advice = (
            "Put core_model and feature_names_mapping from github.com/stanojevic/beer "
            "(models/default) in the folder named by evaluate.resources or --beer."
        )
        model, names = (
            fetch(f"{SOURCE}/{name}", sha256, advice, [folder / name] if folder else [])
            for name, sha256 in FILES.items()
        )
        try:
            lines = read_lines(model)
            weights = [float(line) for line in lines[lines.index("w") + 1 :] if line]
            self.weights = {
                name: weights[int(i)] for i, name in map(str.split, filter(None, read_lines(names)))
            }
            self("", "")
        except (ValueError, IndexError, KeyError):
            raise InputError(f"{model} and {names} are not BEER 2.0's weights") from None

    def __call__(self, hypothesis: str, reference: str) -> float:
        """A sentence's score, from 0 to 1."""
        total = sum(
            self.weights[name] * value
            for name, value in features(hypothesis.split(), reference.split()).items()
        )
        return min(max((OFFSET + SLOPE * total) / 100, 0), 1)


def features(hypothesis: list[str], reference: list[str]) -> dict[str, float]:
    values = {
        "len_disbalance_char.d.1.0": _imbalance(len(" ".join(hypothesis)), len(" ".join(reference)))
        / 2.25,
        "len_disbalance_word.d.1.0": _imbalance(len(hypothesis), len(reference)) / (11 / 3),
    }
    wanted = _bags(reference)
    for name, bag in _bags(hypothesis).items():
        overlap = (bag & wanted[name]).total()
        a, b = sorted(overlap / max(side.total(), 1) for side in (bag, wanted[name]))
        values |= {
            f"{name}.a": a,
            f"{name}.b": b,
            f"{name}.f.1.0": 2 * a * b / (a + b) if b else 0,
            f"{name}.g.1.0": math.sqrt(a * b),
        }
    return values


def _imbalance(a: int, b: int) -> float:
    return max(a, b) / min(a, b) - 1 if a and b else 100000


def _bags(words: list[str]) -> dict[str, Counter[Hashable]]:
    text, bags = " ".join(words), dict[str, Counter[Hashable]]()
    for n in range(1, 7):  # the weights were trained on substrings that are one character short
        bags[f"char{n}"] = Counter(text[i : i + n - 1] for i in range(len(text) - n + 1))
    for n in range(1, 5):
        grams = [tuple(words[i : i + n]) for i in range(len(words) - n + 1)]
        ends = [("first", tuple(words[:n])), ("last", tuple(words[-n:]))]
        bags[f"ngram{n}"] = Counter([*grams, *ends])
    for k in (1, 2, 3, 4, 1000000):
        bags[f"skip{k}"] = Counter(
            (a, b) for i, a in enumerate(words) for b in words[i + 1 : i + k + 2]
        )
    return bags
