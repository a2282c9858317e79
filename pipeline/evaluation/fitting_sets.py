"""The sets of look.fit: contrastive ones, and tables of captions with their photos."""

from pathlib import Path
from typing import NamedTuple

from ..config.schema import Corpus, Params
from ..corpora.records import Columns, read_table
from ..corpora.split import Split
from ..support.errors import InputError
from ..vision.finding import find_photos
from .contrastive import Contrasts


class FittingSet(NamedTuple):
    split: Split  # with its photos' paths
    contrasts: Contrasts | None = None


def read_sets(params: Params, unpacked: Path) -> dict[str, FittingSet]:
    """Photos that a table holds are written to `unpacked`."""
    sets, corpus = {}, params.corpus
    for path in params.look.fits:
        if path.is_dir():
            own = Contrasts.read(path, corpus.languages, path)
            name, found = own.name, FittingSet(Contrasts.held_out(path, corpus.languages), own)
        else:
            name, found = path.stem, FittingSet(_captions(path, corpus, unpacked))
        if name in sets or name == "val":
            raise InputError(f"look.fit: {path} would be a second set called {name}")
        sets[name] = found
    return sets


def _captions(table: Path, corpus: Corpus, unpacked: Path) -> Split:
    usual = corpus.columns.model_copy(
        update=dict.fromkeys(type(corpus.columns).model_fields, "auto")
    )
    columns = Columns(corpus.model_copy(update={"columns": usual}))
    pairs = read_table(table, columns, unpacked, table.parent)
    names = [pair.image for pair in pairs]
    photos = find_photos(table.parent, names) | find_photos(unpacked, names)
    if not (pairs := [pair for pair in pairs if pair.image in photos]):
        raise InputError(f"look.fit: no row of {table} names a photo under {table.parent}")
    paths = [str(photos[pair.image].absolute()) for pair in pairs]
    return Split([p.source for p in pairs], [p.target for p in pairs], paths, folder=table.parent)
