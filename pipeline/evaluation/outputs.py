"""The references and translations of a workspace's configured systems, and of other toolkits."""

import re
from dataclasses import dataclass
from pathlib import Path

from ..config.schema import Corpus, Params
from ..config.types import NO_PATH
from ..corpora.checks import first_foreign
from ..corpora.split import part_of
from ..support.errors import InputError
from ..support.files import read_json, read_lines, require_aligned
from ..text.characters import require_short
from ..vision.inventory import Inventory
from .curves import Curve, read_curve
from .details import Kind, RunFigures, read_record
from .forms import Forms, Language, without_subword_marks


@dataclass(frozen=True)
class Folders:
    corpus: Path  # raw text
    inventory: Path
    tokens: Path
    translations: Path
    curves: Path

    def images(self, split: str) -> Inventory:
        return Inventory.load(self.inventory / f"{part_of(split)}.json")


CONDITIONS = ("wrong_image", "crosslingual")
CONTRAST_FILES = ("commute", "commute.correct", "dejavu")


@dataclass(frozen=True)
class Entrant:
    name: str
    kind: Kind
    folders: list[Path]  # one for each seed
    figures: list[RunFigures]  # what the translate stage wrote beside each; none from outside


class Outputs:
    def __init__(self, params: Params, folders: Folders) -> None:
        self.corpus, self.folders = params.corpus, folders
        self.splits = ("val", *self.corpus.tests)
        cases = folders.tokens / "training" / "truecase.json"
        truecase = read_json(cases).get(self.corpus.target) if cases.exists() else None
        self.language = Language(self.corpus.target, truecase)
        self.systems = [
            *(self._own(params, name, "translator") for name in params.translators),
            *(Entrant(n, "outside", folders, []) for n, folders in outside_systems(params).items()),
            *(self._own(params, name, "describer") for name in params.describe.variants),
        ]

    def _own(self, params: Params, name: str, kind: Kind) -> Entrant:
        folders = [self.folders.translations / run for run in params.runs(name)]
        return Entrant(
            name, kind, folders, [read_record(RunFigures, f / "figures.json") for f in folders]
        )

    def sources(self, split: str) -> list[str]:
        return read_lines(self.folders.corpus / part_of(split) / f"{split}.{self.corpus.source}")

    def references(self, split: str) -> Forms:
        raw, tokens = (
            self._target(root, split) for root in (self.folders.corpus, self.folders.tokens)
        )
        return self._text(read_lines(tokens), read_lines(raw))

    def of(self, system: Entrant, split: str, condition: str = "") -> dict[str, Forms]:
        """By run, for the runs that have translated the split under this condition."""
        name, texts = f"{split}.{condition}" if condition else split, {}
        target = self._target(self.folders.corpus, split)
        references = read_lines(target)
        for folder in system.folders:
            files = [folder / f"{name}.txt", folder / f"{name}.detok.txt"]
            if system.kind == "outside":
                if files[0].exists():
                    forms = [read_outside(f, target, len(references)) for f in files if f.exists()]
                    require_language(files[0], forms[0], self.corpus)
                    texts[folder.name] = self.language.from_either(*forms)
            elif files[0].exists() or not condition:
                read = {f: read_lines(f) for f in files if f is files[0] or f.exists()}
                require_aligned(read | {target: references})
                texts[folder.name] = self._text(*read.values())
        return texts

    def _text(self, lines: list[str], plain: list[str] | None = None) -> Forms:
        if self.corpus.tokenizer == "moses":
            return self.language.from_tokens(lines, plain)
        return self.language.from_plain(lines if plain is None else plain)

    def _target(self, root: Path, split: str) -> Path:
        return root / part_of(split) / f"{split}.{self.corpus.target}"


def joined_curves(outputs: Outputs) -> list[Curve]:
    curves = []
    for system in outputs.systems:
        for folder, figures in zip(system.folders, system.figures, strict=False):
            last = "describe" if system.kind == "describer" else "finetune"
            before, after = (
                read_curve(outputs.folders.curves / phase / folder.name)
                for phase in ("pretrain", last)
            )
            if after:  # an ensemble has none
                offset = before[-1]["update"] if before else 0
                *after, kept = (
                    row | {"update": row["update"] + offset} for row in (*after, figures.selected)
                )
                curves.append(Curve(system.name, folder.name, before + after, offset, kept))
    return curves


def outside_systems(params: Params) -> dict[str, list[Path]]:
    """Each system's folders: one for each seed."""
    if params.evaluate.outside == NO_PATH:
        return {}
    root, splits = Path(params.evaluate.outside), ("val", *params.corpus.tests)
    if not root.is_dir():
        raise InputError(f"evaluate.outside: {root} is not a folder")
    systems: dict[str, list[Path]] = {}
    for folder in sorted(root.iterdir()):
        if not folder.is_dir() or folder.name.startswith((".", "__")):
            continue
        name = re.sub(r"(?<=.)-\d+$", "", folder.name)
        if name.lower() in (*params.translators, *params.describe.variants):
            raise InputError(
                f"evaluate.outside: {name} is also a system of this experiment; rename {folder}"
            )
        # While tuning, the tests are set aside, and a folder may hold nothing else.
        files = (folder / f"{name}.txt" for name in (*splits, *CONTRAST_FILES))
        if params.corpus.tests and not any(map(Path.is_file, files)):
            wanted = ", ".join(f"{split}.txt" for split in splits)
            raise InputError(f"evaluate.outside: {folder} has none of {wanted}")
        systems.setdefault(name, []).append(folder)
    if not systems:
        raise InputError(
            f"evaluate.outside: {root} has no folders; put each system's translations in "
            f"{root}/NAME/{splits[-1]}.txt"
        )
    return systems


def read_outside(path: Path, references: object, sentences: int) -> list[str]:
    """Without subword marks, and without any blank lines after the last sentence."""
    lines = read_lines(path)
    require_short(lines, path, slack=4)
    if not any(lines[sentences:]):
        del lines[sentences:]
    require_aligned({path: lines, references: range(sentences)})
    return without_subword_marks(lines)


def require_language(path: Path, lines: list[str], corpus: Corpus) -> None:
    if foreign := first_foreign(lines, corpus.target):
        corpus.stop_at(
            "language",
            f"evaluate.outside: {path} seems to be in the language {foreign[1]}, not "
            f"{corpus.target}, from about line {foreign[0]}. Give each language a folder of its own",
        )
