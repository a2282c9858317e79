"""A table of text, and its exports. Whatever a cell holds stays text in each of them."""

import re
from dataclasses import dataclass

LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "–": "--",
    "[": "{[}",
}


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]

    @classmethod
    def of(cls, title: str, records: list[dict[str, str]]) -> "Table":
        """A column for every key that any record has."""
        header = list(dict.fromkeys(key for record in records for key in record))
        return cls(title, header, [[record.get(key, "") for key in header] for record in records])

    def markdown(self) -> str:
        # An underscore inside a word means nothing to Markdown.
        escaped = [
            [re.sub(r"[\\`*|<\[&]|\b_|_\b", r"\\\g<0>", cell) for cell in row]
            for row in (self.header, *self.rows)
        ]
        widths = [max(3, *map(len, column)) for column in zip(*escaped, strict=True)]
        escaped.insert(1, ["-" * width for width in widths])
        return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in escaped)

    def latex(self) -> str:
        """For the booktabs package."""
        escape = str.maketrans(LATEX)
        header, *rows = (
            " & ".join(cell.translate(escape) for cell in row) + r" \\"
            for row in (self.header, *self.rows)
        )
        columns = "l" + "r" * (len(self.header) - 1)
        return "\n".join(
            [
                rf"\begin{{tabular}}{{{columns}}}",
                r"\toprule",
                header,
                r"\midrule",
                *rows,
                r"\bottomrule",
                r"\end{tabular}",
            ]
        )


def with_spread(figures: dict[str, float], name: str, digits: int = 1) -> str:
    """38.4, or over several seeds 38.4 ± 0.3"""
    spread = f" ± {figures[f'{name}_std']:.{digits}f}" if f"{name}_std" in figures else ""
    return f"{figures[name]:.{digits}f}{spread}"


def verdict(test: dict[str, float]) -> dict[str, str]:
    significant = " (significant)" if test["p_value"] < 0.05 else ""
    return {"difference": f"{test['difference']:+.1f}", "p": f"{test['p_value']:.3f}{significant}"}
