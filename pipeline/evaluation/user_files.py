"""Scores files as people have them: what `vmmt score` does."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..support.errors import InputError, suggestion
from ..support.files import read_text, require_aligned, require_untagged, split_lines
from ..text.characters import require_short, visible
from ..text.moses import languages
from . import probes
from .forms import Forms, Language, is_lower_cased, is_tokenised, without_subword_marks
from .formulas import OWN_TOKENISERS, WITHOUT_SPACES, require_mecab
from .metrics import ON_PLAIN_TEXT, Scorer, main_score, short_lines_note
from .significance import Comparison, compare, resample

SCRIPTS = {  # of the languages whose words cannot be found by splitting on spaces
    "ja": "\u3040-\u30ff",
    "zh": "\u3400-\u9fff",
    "th": "\u0e00-\u0e7f",
    "lo": "\u0e80-\u0eff",
    "bo": "\u0f00-\u0fff",
    "my": "\u1000-\u109f",
    "km": "\u1780-\u17ff",
}


class ScoredFiles:
    """`notes` collects whatever was assumed or undone, for the user to see."""

    def __init__(self, outputs: list[Path], references: list[Path], language: str | None) -> None:
        """`outputs` are the translations, then perhaps a baseline's."""
        self.notes: list[str] = []
        columns = {path: self._read(path) for path in dict.fromkeys([*references, *outputs])}
        self.references = [(path, lines) for path in references for lines in columns[path]]
        for path, lines in self.references:
            if not any(lines):
                raise InputError(f"{path} has no sentences")
        wanted = {path: _without_blank_end(columns[path]) for path in references}
        first = wanted[references[0]][0]
        for path in outputs:
            if len(columns[path]) > 1:
                raise InputError(f"{path} has tab-separated columns; give the translations alone")
        self.outputs = [
            (path, self._translations(path, columns[path][0], first)) for path in outputs
        ]
        self.references = [(path, lines) for path in references for lines in wanted[path]]
        require_aligned(dict([*self.outputs, *self.references]))
        self.known = language or _by_script(first) or _by_suffix([*references, *outputs])
        self.language = Language((self.known or "de").lower())

    def _read(self, path: Path) -> list[list[str]]:
        """A file's columns. A tab inside a few of the lines is only a space."""
        text = read_text(path)
        columns, rows = [split_lines(text, path)], text.removesuffix("\n").split("\n")
        require_untagged(columns[0], path)
        tabs = {n: row.count("\t") for n, row in enumerate(rows, 1) if row.strip()}
        if 2 * sum("\t" in row.strip() for row in rows) > len(tabs):
            most = max(tabs.values())
            if odd := [n for n, count in tabs.items() if count != most]:
                raise InputError(
                    f"{path}, line {odd[0]}: has fewer tab-separated columns than other lines; "
                    "give each reference a file of its own"
                )
            cells = ((row if row.strip() else "\t" * most).split("\t") for row in rows)
            columns = [[" ".join(c.split()) for c in own] for own in zip(*cells, strict=True)]
            columns = list(filter(any, columns))
            self.notes.append(f"{path} has tabs, and is read as {len(columns)} references")
        for lines in columns:
            require_short(lines, path, slack=4)
        joined = list(map(without_subword_marks, columns))
        if joined != columns:
            self.notes.append(f"{path} has the marks of BPE or other subwords, which were undone")
        return joined

    def _translations(self, path: Path, lines: list[str], references: list[str]) -> list[str]:
        """A blank last line is an empty translation if one is due, and the others line up."""
        (filled,) = _without_blank_end([lines])
        missing = len(references) - len(filled)
        if not 0 < missing <= len(lines) - len(filled):
            return filled
        if _overlap(filled, references[missing:]) > _overlap(filled, references):
            return filled
        self.notes.append(f"{path} ends in {missing} blank lines, scored as empty translations")
        return filled + [""] * missing

    def score(self, scorer: Scorer, tokenize: bool, split: str | None) -> dict[str, Any]:
        self._check(scorer, tokenize, split)
        prepare = self.language.from_either if tokenize else self.language.as_it_is
        outputs, references = (
            [prepare(lines)._replace(plain=lines) for _, lines in files]
            for files in (self.outputs, self.references)
        )
        measures = scorer.measures(references, split)
        scores = {m.name: [resample([m.count(t)], m.formula) for t in outputs] for m in measures}
        scores = {name: own for name, own in scores.items() if own[0].observed[0] >= 0}
        result: dict[str, Any] = {n: round(float(s[0].observed[0]), 2) for n, s in scores.items()}
        if len(outputs) > 1 and (main := main_score(list(scores))):
            tests = {name: _rounded(compare(own[0], own[1])) for name, own in scores.items()}
            result |= {key: tests[main][key] for key in ("difference", "p_value")} | {
                "tests": tests
            }
        if {"bleu", "sacrebleu"} & scores.keys():
            self.notes += short_lines_note(self._split(references[0]))
        texts = [*references, *outputs]
        result["forms"] = {
            str(path): "tokenised" if is_tokenised(lines) else "raw"
            for path, lines in (*self.outputs, *self.references)
        }
        return result | {"signatures": {m.name: m.signature(texts) for m in measures}}

    def _split(self, text: Forms) -> list[str]:
        return list(map(self.language.other, text.plain))

    def _check(self, scorer: Scorer, tokenize: bool, split: str | None) -> None:
        asked, files = set(scorer.metrics), dict([*self.outputs, *self.references])
        if "sacrebleu" in asked:
            require_mecab(self.language.code)
        for metric in asked & set(probes.PROBES):
            if self.language.code != "de":
                raise InputError(f"{metric} has keys for German only, not {self.language.code}")
            if split not in probes.SPLITS and (metric, split) != ("colours", "val"):
                raise InputError(
                    f"{metric} needs --split to name a test set that has keys; "
                    + suggestion(split or "", probes.SPLITS)
                )
        if not self.known and (tokenize or "meteor" in asked):
            self.notes.append(
                "the files' names give no language, so German's rules were used; see --language"
            )
        if tokenize and self.language.tokeniser == "13a":
            self.notes.append(f"Moses has no rules for {self.language.code}, so 13a's were used")
        tokenised = [str(path) for path, lines in files.items() if is_tokenised(lines)]
        if asked - set(ON_PLAIN_TEXT) and not tokenize:
            self.notes.append("the words are scored as they are, unlike the graph's")
        if asked & set(ON_PLAIN_TEXT) and (tokenised or any(map(is_lower_cased, files.values()))):
            self.notes.append(
                "sacrebleu, chrf and ter are meant for cased, detokenised text, and some of this is "
                "tokenised or lower-cased: they will not compare with other papers'"
            )


def _without_blank_end(columns: list[list[str]]) -> list[list[str]]:
    end = len(columns[0])
    while end and not any(visible(lines[end - 1]) for lines in columns):
        end -= 1
    return [lines[:end] for lines in columns]


def _overlap(ours: Sequence[str], theirs: Sequence[str]) -> int:
    """The runs of three characters that lines at the same place share."""
    ours_runs, their_runs = (
        ({line[i : i + 3] for i in range(len(line))} for line in side) for side in (ours, theirs)
    )
    return sum(len(a & b) for a, b in zip(ours_runs, their_runs, strict=False))


def _by_suffix(paths: list[Path]) -> str | None:
    known = {*languages(), *OWN_TOKENISERS, *WITHOUT_SPACES}
    suffixes = (re.sub(r"(\.txt|\.gz)+$", "", p.name.lower()).rpartition(".")[2] for p in paths)
    return next((suffix for suffix in suffixes if suffix in known), None)


def _by_script(lines: list[str]) -> str | None:
    """For text that is mostly in such a script, and that nobody has segmented."""
    text = "".join(lines)
    shares = {
        code: len(re.findall(f"[{block}]", text)) / len(text) for code, block in SCRIPTS.items()
    }
    if sum(shares.values()) < 0.4 or text.count(" ") > 0.2 * len(text):
        return None
    return "ja" if shares["ja"] > 0.1 else max(shares, key=shares.__getitem__)


def _rounded(test: Comparison) -> dict[str, float]:
    figures = {name: value for name, value in vars(test).items() if name != "p_uncorrected"}
    return {name: round(value, 4 if name == "p_value" else 2) for name, value in figures.items()}
