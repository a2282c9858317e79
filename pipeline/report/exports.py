"""A table of text, and its exports. Whatever a cell holds stays text in each of them."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from ..evaluation.significance import Comparison

LATEX = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        **{character: f"{{{character}}}" for character in "[*-`"},  # no options, no ligatures
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        "–": "--",
        "†": r"$^\dagger$",
        "‡": r"$^\ddagger$",
        "§": r"$^\S$",
        "¶": r"$^\P$",
    }
)
COLUMN = 55  # characters that fit one of a paper's two columns
MARKDOWN = re.compile(r"[\\`*|<\[&$~^]|\b_|_\b")  # an underscore inside a word means nothing


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    caption: str = ""
    signatures: dict[str, str] = field(default_factory=dict)
    best: list[int] = field(default_factory=list)  # rows
    note: str = ""  # the part of the caption that the page shows too
    best_cells: list[tuple[int, int]] = field(default_factory=list)  # row and column
    above: list[list[str]] = field(default_factory=list)  # more headers; equal neighbours join

    @classmethod
    def of(cls, title: str, records: list[dict[str, str]], **rest: Any) -> "Table":
        """A column for every key that any record has, each record's keys keeping their order."""
        header: list[str] = []
        for record in records:
            place = len(header)
            for key in reversed(record):
                if key not in header:
                    header.insert(place, key)
                place = header.index(key)
        rows = [[record.get(key, "") for key in header] for record in records]
        return cls(title, header, rows, **rest)

    def markdown(self) -> str:
        def escape(text: str) -> str:
            return MARKDOWN.sub(r"\\\g<0>", text)

        cells = self._cells(escape, "**{}**")
        levels = zip(*self.above, self.header, strict=True)
        cells[0] = [escape(", ".join(filter(None, parts))) for parts in levels]
        widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
        cells.insert(1, ["-" * width for width in widths])
        lines = ["| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in cells]
        if self.caption:
            lines += ["", escape(f"Table: {self.title}. {self.caption}"), ""]
            lines += [escape(f"- {name}: {text}") for name, text in self.signatures.items()]
        return "\n".join(lines).rstrip()

    def latex(self) -> str:
        """For the booktabs package. Without a caption it is the bare tabular."""
        header, *rows = (" & ".join(row) + r" \\" for row in self._cells(_latex, r"\textbf{{{}}}"))
        lines = [rf"\begin{{tabular}}{{l{'r' * (len(self.header) - 1)}}}", r"\toprule"]
        lines += [*self._spanning(), header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"]
        if not self.caption:
            return "\n".join(lines)
        signatures = "".join(f" {name}: {text}." for name, text in self.signatures.items())
        caption = _latex(f"{self.title}. {self.caption}{signatures}")
        caption = caption.replace(r"\textbar{}", r"\textbar\allowbreak{}")
        width = sum(
            2 + max(map(len, column)) for column in zip(self.header, *self.rows, strict=True)
        )
        kind = "table*" if width > COLUMN else "table"
        label = re.sub(r"[^a-z0-9]+", "-", self.title.lower()).strip("-")
        return "\n".join(
            [
                rf"\begin{{{kind}}}  % needs \usepackage{{booktabs,graphicx}}",
                r"\centering\small",
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                "\n".join(lines) + "}",
                rf"\caption{{{caption}}}",
                rf"\label{{tab:{label}}}",
                rf"\end{{{kind}}}",
            ]
        )

    def _spanning(self) -> Iterator[str]:
        for depth in range(1, len(self.above) + 1):
            cells, rules, last = [], "", 0
            for (*_, text), same in groupby(zip(*self.above[:depth], strict=True)):
                first, last = last + 1, last + len(list(same))
                cells.append(rf"\multicolumn{{{last - first + 1}}}{{c}}{{{_latex(text)}}}")
                rules += rf"\cmidrule(lr){{{first}-{last}}}" * bool(text)
            yield rf"{' & '.join(cells)} \\ {rules}"

    def _cells(self, escape: Callable[[str], str], bold: str) -> list[list[str]]:
        header, *rows = ([escape(cell) for cell in row] for row in (self.header, *self.rows))
        for row in self.best:
            rows[row] = [cell and bold.format(cell) for cell in rows[row]]
        for row, column in self.best_cells:
            rows[row][column] = bold.format(rows[row][column])
        return [header, *rows]


def _latex(text: str) -> str:
    return re.sub(r"(?<![\w.])\{-\}(?=\d)", "$-$", text.translate(LATEX))


def with_spread(figures: dict[str, float], name: str, digits: int = 1) -> str:
    """38.4, or over several seeds 38.4 ± 0.3"""
    spread = f" ± {figures[f'{name}_std']:.{digits}f}" if f"{name}_std" in figures else ""
    return f"{figures[name]:.{digits}f}{spread}"


def difference(test: Comparison) -> str:
    """+0.4 (-0.2 to +1.0)"""
    return f"{test.difference:+z.1f} ({test.low:+.1f} to {test.high:+.1f})"


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.0009 else f"{p:.3f}"


def verdict(test: Comparison, title: str) -> dict[str, str]:
    """The columns of a test."""
    return {
        title: difference(test),
        "p": p_value(test.p_value) + (" (significant)" if test.significant else ""),
        "detectable": f"{test.detectable:.1f}",
    }
