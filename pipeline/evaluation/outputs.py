"""The references and translations of a workspace's configured systems, and nothing else on disk."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..config.schema import Params
from ..corpora.split import part_of
from ..support.files import read_json, read_lines, require_aligned
from .layout import Layout
from .outside import outside_systems, read_outside
from .text import Language, Text

CONDITIONS = ("wrong_image", "crosslingual")


@dataclass(frozen=True)
class System:
    name: str
    kind: str  # translator, describer or outside
    folders: list[Path]  # one for each seed
    figures: list[dict[str, Any]]  # what the translate stage wrote beside each; none from outside


class Outputs:
    def __init__(self, params: Params, layout: Layout) -> None:
        self.corpus, self.layout = params.corpus, layout
        self.splits = ("val", *self.corpus.tests)
        cases = layout.tokens / "training" / "truecase.json"
        truecase = read_json(cases).get(self.corpus.target) if cases.exists() else None
        self.language = Language(self.corpus.target, truecase)
        self.systems = [
            *(self._own(params, name, "translator") for name in params.translators),
            *(System(n, "outside", folders, []) for n, folders in outside_systems(params).items()),
            *(self._own(params, name, "describer") for name in params.describe.variants),
        ]

    def _own(self, params: Params, name: str, kind: str) -> System:
        folders = [self.layout.translations / run for run in params.runs(name)]
        return System(name, kind, folders, [read_json(f / "figures.json") for f in folders])

    def sources(self, split: str) -> list[str]:
        return read_lines(self.layout.corpus / part_of(split) / f"{split}.{self.corpus.source}")

    def references(self, split: str) -> Text:
        raw, tokens = (
            self._target(root, split) for root in (self.layout.corpus, self.layout.tokens)
        )
        return self._text(read_lines(tokens), read_lines(raw))

    def of(self, system: System, split: str, condition: str = "") -> dict[str, Text]:
        """By run, for the runs that have translated the split under this condition."""
        name, texts = f"{split}.{condition}" if condition else split, {}
        target = self._target(self.layout.corpus, split)
        references = read_lines(target)
        for folder in system.folders:
            files = [folder / f"{name}.txt", folder / f"{name}.detok.txt"]
            if system.kind == "outside":
                if files[0].exists():
                    forms = [read_outside(f, target, len(references)) for f in files if f.exists()]
                    texts[folder.name] = self.language.from_either(*forms)
            elif files[0].exists() or not condition:
                read = {f: read_lines(f) for f in files if f is files[0] or f.exists()}
                require_aligned(read | {target: references})
                texts[folder.name] = self._text(*read.values())
        return texts

    def _text(self, lines: list[str], plain: list[str] | None = None) -> Text:
        if self.corpus.tokenizer == "moses":
            return self.language.from_tokens(lines, plain)
        return self.language.from_plain(lines if plain is None else plain)

    def _target(self, root: Path, split: str) -> Path:
        return root / part_of(split) / f"{split}.{self.corpus.target}"
