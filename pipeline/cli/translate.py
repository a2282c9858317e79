"""vmmt translate, for lines, tables and documents."""

import gc
import os
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from typer import Argument, Option

from ..shipped import located
from ..support.errors import InputError
from ..support.files import read_lines
from ..support.progress import meter
from ..text.characters import require_short
from .contrast import (
    Beam,
    Carry,
    ChatSettings,
    Dictionary,
    Encoder,
    Endpoint,
    Glossary,
    Languages,
    LengthPenalty,
    Looks,
    Precision,
    Prompt,
    chat_settings,
    look_settings,
)

if TYPE_CHECKING:
    from ..translator import Translator


class TableOptions(NamedTuple):
    input: Path | None
    column: str | None
    image_column: str | None
    images: Path | None
    output: Path | None
    explain: bool

    def translate(
        self, load: Callable[[int], "Translator"], models: list[str], options: Mapping[str, Any]
    ) -> None:
        from ..sheets.filling import translate_sheet
        from ..sheets.formats import open_sheet

        table, output = self.input, self.output
        if not (table and self.column and output):
            raise InputError(
                "a table needs all of --input, --column and --output; "
                "a document's name ends in .html or .md"
            )
        if output.suffix.lower() != table.suffix.lower():
            raise InputError(f"--output must end in {table.suffix}, as {table} does")
        if output.exists() and output.samefile(table):
            raise InputError("--output is the input itself; name a new file")
        if self.images and not (self.image_column and self.images.is_dir()):
            raise InputError("with a table, --images is the folder for --image-column's photos")
        sheet = open_sheet(table, self.column, self.image_column)
        folder, rows = self.images or table.parent, len(sheet.texts)
        marked = translate_sheet(load(rows), sheet, folder, output, models, options, self.explain)
        print(f"wrote {output}: {rows} rows, {marked} of them marked for review")


def looks_like_a_table(lines: Sequence[str]) -> bool:
    lines = list(filter(None, lines))[:50]
    delimiters = r",(?! |\d{3}\b)", r";(?! |$)"
    return len(lines) > 1 and any(all(re.search(d, line) for line in lines) for d in delimiters)


WORTH_COMPILING = 200  # sentences
CHUNK = 2**17  # bytes: about 2,000 captions, which sort into full batches
CHUNK_WITH_IMAGES = 2**15  # a photo's patches can take 300 KB


def translate(
    model: Annotated[
        list[str],
        Argument(
            help="A folder such as runs/models/vmmt_c-1, or several as an ensemble; "
            "or the name of a base or a chat model."
        ),
    ],
    input: Annotated[
        Path | None,
        Option(
            help="One sentence on each line; a table; or a .html or .md file, or a folder of them. "
            "Default: standard input."
        ),
    ] = None,
    images: Annotated[
        Path | None,
        Option(
            help="One photo; a list with a photo's path on each line (empty for none); "
            "or a .npy file of features. For a table or a document, a folder of photos."
        ),
    ] = None,
    beam: Beam = None,
    length_penalty: LengthPenalty = 1.0,
    nbest: Annotated[
        int | None,
        Option(min=1, max=100, help="Print this many for each line: line number, score, text."),
    ] = None,
    sample: Annotated[bool, Option("--sample", help="Draw z instead of taking its mean.")] = False,
    seed: Annotated[int, Option(min=0, max=2**31, help="For --sample.")] = 1,
    score: Annotated[
        Path | None,
        Option(help="Print the log-probability of each line of this file as a translation."),
    ] = None,
    carry: Carry = True,
    device: Annotated[str, Option(help="auto, cpu or cuda.")] = "auto",
    precision: Precision = None,
    languages: Languages = None,
    column: Annotated[
        str | None, Option(help="Read --input as a table, and translate this column.")
    ] = None,
    image_column: Annotated[
        str | None, Option(help="The table's column of photos, found under --images or beside it.")
    ] = None,
    output: Annotated[
        Path | None,
        Option(help="Where the document or folder goes, or the table with two more columns."),
    ] = None,
    look: Looks = None,
    glossary: Glossary = None,
    dictionary: Dictionary = None,
    encoder: Encoder = None,
    endpoint: Endpoint = None,
    prompt: Prompt = None,
    chat: ChatSettings = None,
    explain: Annotated[
        bool,
        Option("--explain", help="List each word in doubt on standard error, with its senses."),
    ] = False,
) -> None:
    """Translate raw sentences, one line out for each line in; or a table, or documents."""
    from .documents import DocumentOptions, names_documents
    from .inputs import Chunk, GivenImages, Partner, filled, opened, read_checked

    def load(sentences: int) -> "Translator":
        settings = look_settings(look, glossary, dictionary, encoder)
        asking = chat_settings(endpoint, prompt, chat)
        return _load(model, device, precision, languages, settings, asking, sentences)

    options: dict[str, Any] = {"beam": beam, "length_penalty": length_penalty, "carry": carry}
    options["sample_seed"] = seed if sample else None
    if input and not (column or image_column) and names_documents(input):
        if score or nbest or not carry:
            raise InputError("a document cannot be combined with --score, --nbest or --no-carry")
        return DocumentOptions(input, images, output, explain).translate(load, options)
    if column or image_column or output or (input and input.suffix.lower() == ".xlsx"):
        if score or nbest:
            raise InputError("a table cannot be combined with --score or --nbest")
        table = TableOptions(input, column, image_column, images, output, explain)
        return table.translate(load, model, options)
    if score and (nbest or sample):
        raise InputError("--score cannot be combined with --nbest or --sample")
    pictures = GivenImages(images)
    partners, given = pictures.partners, []
    if score:
        require_short(given := read_lines(score), score)
        del given[filled(given) :]
        partners = [*partners, Partner(score, len(given), len(given), of_text=True)]

    def write_scores(chunk: Chunk, advance: Callable[[int], None]) -> None:
        translations = given[chunk.start : chunk.end]
        sentences = chunk.lines[: len(translations)]
        shown = pictures.take(chunk.start, len(sentences), translator.pictures.origin)
        for value in translator.score(sentences, translations, shown, carry=carry):
            print(f"{value:.4f}")
        advance(len(chunk.lines))

    def write_translations(chunk: Chunk, advance: Callable[[int], None]) -> None:
        shown = pictures.take(chunk.start, len(chunk.lines), translator.pictures.origin)
        requests = translator.requests(chunk.lines, shown, chunk.start + 1)
        results = translator.answer(requests, n=nbest or 1, advance=advance, **options)
        for number, result in enumerate(results, chunk.start + 1):
            for text, value in [(result.translation, result.score), *result.alternatives]:
                print(f"{number}\t{value:.4f}\t{text}" if nbest else text)
            for remark in [*result.choices * explain, *result.notes]:
                print(f"line {number}: {remark}", file=sys.stderr)

    with opened(input) as file:
        size = CHUNK_WITH_IMAGES if images else CHUNK
        chunks, total = read_checked(file, input or "standard input", partners, size)
        first = next(chunks)  # a bad one is refused before torch loads
        translator = load(total or len(first.lines))
        if looks_like_a_table(first.lines):
            advice = "translate one column with --column and --output"
            print(f"note: the input looks like a table; {advice}", file=sys.stderr)
        if images is None and translator.engine.takes_photos:
            print("note: this model looks at images, and --images is not given", file=sys.stderr)
        watched = sys.stdout.isatty() or file.isatty()  # a bar would get between the lines
        with nullcontext(lambda _: None) if watched else meter("lines", total) as advance:
            for chunk in chain([first], chunks):
                (write_scores if score else write_translations)(chunk, advance)
                sys.stdout.flush()


def _load(
    folders: list[str],
    device: str,
    precision: str | None,
    languages: tuple[str, str] | None,
    look: Mapping[str, Any],
    chat: Mapping[str, Any],
    sentences: int,
) -> "Translator":
    gc.disable()  # loading makes a million lasting objects, which no collection need visit
    from ..ops import native
    from ..translator import Translator

    if (
        sentences < WORTH_COMPILING
        and all(map(_is_small, folders))
        and precision in (None, "fp32")
        and not native.recipe()[1].exists()
    ):
        os.environ["VMMT_KERNELS"] = "0"
    try:
        return Translator.load(folders, device, precision, languages, look, **chat)
    finally:
        gc.freeze()
        gc.enable()


def _is_small(model: str) -> bool:
    """A model with a base needs the kernels for int8, however little it translates."""
    manifest = located(Path(model)) / "model.json"
    return manifest.is_file() and b'"backbone": "pretrained"' not in manifest.read_bytes()
