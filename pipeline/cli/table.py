"""vmmt translate --column, and what is said of input that was not meant as lines."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ..support.errors import InputError

if TYPE_CHECKING:
    from ..translator import Translator

# Telling languages apart takes two seconds to start, so plain English is let through without it.
ENGLISH = re.compile(r"\b(?:a|the|is|are|of|and|with|two|this|to)\b", re.IGNORECASE)


class TableOptions(NamedTuple):
    input: Path | None
    column: str | None
    image_column: str | None
    images: Path | None
    output: Path | None

    def translate(
        self, load: Callable[[int], "Translator"], models: list[Path], options: Mapping[str, Any]
    ) -> None:
        from ..sheets.formats import Sheet
        from ..sheets.translate import translate_sheet

        table, output = self.input, self.output
        if not (table and self.column and output):
            raise InputError("a table needs all of --input, --column and --output")
        if output.suffix.lower() != table.suffix.lower():
            raise InputError(f"--output must end in {table.suffix}, as {table} does")
        if output.exists() and output.samefile(table):
            raise InputError("--output is the input itself; name a new file")
        if self.images and not (self.image_column and self.images.is_dir()):
            raise InputError("with a table, --images is the folder for --image-column's photos")
        sheet = Sheet(table, [self.column, *filter(None, [self.image_column])])
        folder, rows = self.images or table.parent, len(sheet.cells)
        marked = translate_sheet(load(rows), sheet, folder, output, models, options)
        print(f"wrote {output}: {rows} rows, {marked} of them marked for review")


def oddities(lines: Sequence[str], language: str) -> Iterator[str]:
    lines = list(filter(None, lines))[:50]
    for delimiter in (r",(?! |\d{3}\b)", r";(?! )"):
        if len(lines) > 1 and all(re.search(delimiter, line) for line in lines):
            yield "the input looks like a table; translate one column with --column and --output"
    text = " ".join(lines)
    if not (language == "en" and len(ENGLISH.findall(text)) * 2 >= len(lines)):
        from ..sheets.review import other_language

        if other := other_language(text, language):
            yield f"the input seems to be in {other}, and this model reads {language}"
