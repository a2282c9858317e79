"""format=html: a text as the passages of a document. No picture that it names is opened."""

from collections.abc import Sequence
from itertools import islice

from ..documents.document import Document, Malformed
from ..documents.html import read_html
from ..documents.passages import TAG
from ..support.errors import InputError
from ..translating.records import Result
from . import limits
from .languages import Pair

ENCODING = "utf-8-sig"  # its mark overrules the charset that a page declares


class Pages:
    """The texts of one request."""

    def __init__(self, texts: Sequence[str], languages: Pair) -> None:
        self.documents = [_read(number, text, languages) for number, text in enumerate(texts, 1)]
        self.passages = [each.text for document in self.documents for each in document.passages]
        if len(self.passages) > limits.MAX_WAITING:
            raise limits.too_large("q", f"{limits.MAX_WAITING} passages")

    def joined(self, results: Sequence[Result]) -> list[Result]:
        """From one result for each passage to one for each page."""
        rest = iter(results)
        return [_joined(each, [*islice(rest, len(each.passages))]) for each in self.documents]


def prose(texts: Sequence[str]) -> list[str]:
    """Without markup and scripts, which would mislead the detection of their language."""
    return [TAG.sub("", text) for text in Pages(texts, ("", "")).passages]


def _read(number: int, text: str, languages: Pair) -> Document:
    try:
        return read_html(text.encode(ENCODING), languages)
    except Malformed as error:
        raise InputError(f"Invalid request: text {number}, {error}") from None


def _joined(document: Document, results: list[Result]) -> Result:
    """A passage that cannot be translated stays as it is, with a note."""
    answered = dict(zip(document.passages, results, strict=True))
    data, unfit = document.translated(
        {p: r.translation for p, r in answered.items() if not r.error}
    )
    notes = []
    for passage, result in answered.items():
        fault = "its markup would not survive" if passage in unfit else result.error
        for note in [f"not translated: {fault}"] if fault else result.notes:
            notes.append(f"line {document.line(passage.start)}: {note}")
    choices = tuple(choice for result in results for choice in result.choices)
    return Result(data.decode(ENCODING), choices=choices, notes=tuple(notes))
