"""Reads the results of DVC experiments from git and DVC's cache, whichever release made them."""

from dataclasses import dataclass
from typing import Any

from dvc.api import DVCFileSystem
from dvc.exceptions import DvcException
from dvc.repo import Repo

from ..config.params import parse_yaml
from ..corpora.split import part_of
from ..evaluation.metrics import ON_PLAIN_TEXT, PHOTOGRAPHED
from ..evaluation.text import Language, Text
from ..support.errors import InputError, suggestion
from ..support.files import flatten, parse_json, split_lines
from ..vision.inventory import Inventory


@dataclass(frozen=True)
class Outcome:
    """Of one system and seed."""

    scores: dict[str, float]
    translations: Text
    references: Text
    rows: list[int]  # the sentences that count


class Experiment:
    def __init__(self, name: str, revision: str) -> None:
        self.name, self.files = name, DVCFileSystem(".", rev=revision)
        self.settings = flatten(parse_yaml(self._read("params.yaml"), name))
        self.language = Language(self.settings["corpus.target"])

    def outcomes(self, split: str, metric: str) -> dict[tuple[str, str], Outcome]:
        """By system and seed. Outside systems are left out, since no experiment holds their text."""
        results = self._json("runs/evaluation/details.json")["results"]
        if split not in results:
            raise InputError(f"{self.name} has no scores for {split}; {suggestion(split, results)}")
        target = f"{part_of(split)}/{split}.{self.language.code}"
        references = self._text(metric, f"data/tokens/{target}", f"data/corpus/{target}")
        outcomes = {}
        for system, result in results[split].items():
            for run, scores in result["runs"].items() if result.get("kind") != "outside" else ():
                stem = f"runs/translations/{run}/{split}"
                figures = self._json(f"runs/translations/{run}/figures.json")
                kl = {"kl": figures["selected"]["kl"]} if "kl" in figures["selected"] else {}
                if metric not in scores | kl:
                    raise InputError(f"{self.name} has no {metric}; {suggestion(metric, scores)}")
                rows = figures["splits"][split].get("rows", range(len(references.tokens)))
                if metric.endswith(PHOTOGRAPHED):
                    inventory = self._json(f"data/corpus/inventory/{part_of(split)}.json")
                    rows = [
                        i for i, has in enumerate(Inventory(**inventory).has_image(split)) if has
                    ]
                translations = self._text(metric, f"{stem}.txt", f"{stem}.detok.txt")
                seed = run.removeprefix(system) or str(self.settings["seeds"])  # an ensemble's
                outcomes[system, seed.removeprefix("-")] = Outcome(
                    scores | kl, translations, references, list(rows)
                )
        return outcomes

    def _text(self, metric: str, tokens: str, plain: str) -> Text:
        """Only the form that the metric needs is read."""
        path = plain if metric.removesuffix(PHOTOGRAPHED) in ON_PLAIN_TEXT else tokens
        lines = split_lines(self._read(path), path)
        if path is tokens and self.settings.get("corpus.tokenizer", "moses") == "moses":
            return self.language.from_tokens(lines, lines)._replace(plain=[])
        text = self.language.from_plain(lines)
        return text._replace(plain=[]) if path is tokens else text

    def _json(self, path: str) -> Any:
        return parse_json(self._read(path), f"{self.name}: {path}")

    def _read(self, path: str) -> str:
        try:
            return self.files.read_text(path, encoding="utf-8")
        except (OSError, DvcException):
            raise InputError(
                f"{self.name}: {path} is not in DVC's cache; run the experiment, or `dvc exp pull` it"
            ) from None


def find_experiments(names: list[str]) -> list[Experiment]:
    """The named experiments or git revisions, or else every experiment on the current commit."""
    try:
        with Repo() as repo:
            found = {
                name: rev for entries in repo.experiments.ls().values() for name, rev in entries
            }
            chosen = {
                name: repo.scm.resolve_rev(found.get(name) or name) for name in names
            } or found
    except Exception as error:  # DVC and its git library each have their own kinds
        raise InputError(f"could not read the experiments: {error}") from None
    if not chosen:
        raise InputError(
            "the current commit has no experiments; make some with `dvc exp run -S KEY=VALUE`"
        )
    return [Experiment(name, revision) for name, revision in sorted(chosen.items())]
