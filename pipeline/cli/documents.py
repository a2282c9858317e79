"""vmmt translate, for a page, a Markdown file or a folder of them."""

import sys
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, NamedTuple

from ..corpora.tabular import format_of
from ..documents.files import READERS, Job, is_document, read_document, tree
from ..documents.pictures import Pictures
from ..sheets.output import claimed
from ..support.errors import InputError
from ..support.progress import meter

if TYPE_CHECKING:
    from ..translator import Translator


class DocumentOptions(NamedTuple):
    input: Path
    images: Path | None = None
    output: Path | None = None
    explain: bool = False

    def translate(self, load: Callable[[int], "Translator"], options: Mapping[str, Any]) -> None:
        """Every document is read once before the model is loaded, so a bad one stops the run at once."""
        input, images, output, explain = self
        self._check()
        is_folder = input.is_dir()
        entries = tree(input) if is_folder else []
        if not (paths := list(filter(is_document, entries)) if is_folder else [input]):
            raise InputError(f"{input} holds no file that ends in {', '.join(READERS)}")
        passages = (read_document(path, ("en", "en")).passages for path in paths)
        total = sum(len({(each.text, each.picture) for each in own}) for own in passages)
        translator = load(total)
        with (
            claimed(output.resolve()) if output else nullcontext(),
            TemporaryDirectory() as unpacked,
            meter("translating", total) as advance,
        ):
            pictures = Pictures(input if is_folder else input.parent, images, Path(unpacked))
            answer = partial(translator.answer, advance=advance, **options)
            job = Job(answer, translator.languages, pictures, explain)
            if not output:
                data = job.translate(input)
            elif is_folder:
                output.mkdir(exist_ok=True)
                for path in entries:
                    job.mirror(path, output / path.relative_to(input))
            else:
                job.write(input, output)
        if output:
            print(f"wrote {output}: {f'{len(paths)} documents, ' * is_folder}{job.summary()}")
        else:
            sys.stdout.buffer.write(data)
            print(job.summary(), file=sys.stderr)

    def _check(self) -> None:
        input, images, output, _ = self
        if images and not images.is_dir():
            raise InputError("with a document, --images is a folder that holds its pictures")
        if input.is_dir():
            if not output or output.is_file():
                raise InputError(f"{input} is a folder, so --output must name one")
            first, second = sorted([input.resolve(), output.resolve()])
            if second.is_relative_to(first):
                raise InputError("--output and --input must be folders apart, neither in the other")
        elif input.suffix.lower() not in READERS:
            raise InputError(f"{input} is a packed document; unpack it first")
        elif output and output.is_dir():
            raise InputError(f"--output: {output} is a folder; name a file")
        elif output and READERS.get(output.suffix.lower()) != READERS[input.suffix.lower()]:
            raise InputError(f"--output must end in {input.suffix}, as {input} does")
        elif output and output.exists() and output.samefile(input):
            raise InputError("--output is the input itself; name a new file")


def names_documents(input: Path) -> bool:
    return input.is_dir() or format_of(input) in READERS
