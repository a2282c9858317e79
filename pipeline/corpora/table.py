"""The user's own corpus as one table, or as a folder with a table for each split."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from scipy.cluster.hierarchy import DisjointSet

from ..config.schema import Corpus, Params
from ..config.types import NO_PATH
from ..support.errors import InputError
from ..text.characters import is_short, too_long
from .album import Album, folders_of
from .mono import REMEDY, needs_own_mono
from .records import Columns, NoPairs, Pair, named_images, read_table
from .sentences import is_long, wording
from .split import Split, split_name
from .tabular import FORMATS, format_of

SHARD = re.compile(r"-\d+-of-\d+(-[0-9a-f]+)?$")
ABOUT = re.compile(r"readme|licen[cs]e|changelog|citation|dataset_(infos?|dict)$|state$")
TRAIN = re.compile(r"(?<![a-z])train(ing)?(?![a-z])")
HELD_OUT, MOST_HELD_OUT = 0.1, 1000  # the share of the pairs in a drawn split, and their number
LARGEST_GROUP = 50  # pairs that a drawn split takes at once, however small it is


def check(params: Params) -> None:
    path = Path(params.corpus.path)
    if params.corpus.path == NO_PATH:
        raise InputError("corpus.path: set it to your table, or to a folder of tables")
    if path.is_dir():
        _tables_in(path)
    elif format_of(path) not in FORMATS:
        raise InputError(
            f"corpus.path: {path} does not end in {', '.join(FORMATS)}; "
            "save a spreadsheet as CSV in UTF-8"
        )
    if needs_own_mono(params):
        raise InputError(f"a table has no monolingual captions to back-translate; {REMEDY}")


def read(params: Params, photos: Path) -> dict[str, Split]:
    corpus, path, columns = params.corpus, Path(params.corpus.path), Columns(params.corpus)
    tests = {name: split_name(name) for name in corpus.tests}
    files = _tables_in(path) if path.is_dir() else {"": [path]}
    parts: defaultdict[str, list[Pair]] = defaultdict(list)
    for name, tables in files.items():
        for table in tables:
            try:
                pairs = read_table(table, columns, photos, path if path.is_dir() else path.parent)
            except NoPairs as error:
                if name in ("", "train", "val", "test", *tests.values()):
                    raise
                print(f"not read as a table of pairs: {error}")
                continue
            for pair in pairs:  # a row trains only if neither its file nor its cell holds it out
                parts[_split_of(pair) if name in ("", "train") else name].append(pair)
    if "train" not in parts:
        found = f"; its splits are {', '.join(list(parts)[:9])}" if parts else ""
        raise InputError(
            f"{path} has no training pairs{found}. Name a split train, or set "
            "corpus.columns.split to none to have the splits drawn"
        )
    if "val" not in parts:  # test too, whatever corpus.tests says, so that it never changes train
        names = [name for name in ("val", "test") if name not in parts]
        whole = _split(parts["train"])
        marks = Album([whole], folders_of(corpus, photos)).marks(whole)
        parts.update(_draw(parts["train"], marks, names, corpus.seed, path))
    for name, own in tests.items():
        if own not in parts.keys() - {"train", "val", "mono"}:
            raise InputError(
                f"corpus.tests: {path} has no test split {name}; "
                f"its splits are {', '.join(list(parts)[:9])}"
            )
        parts[name] = parts.pop(own)
    for name in ("val", *tests):
        if place := next((pair.place for pair in parts[name] if not _fits(pair)), None):
            raise too_long(place)
    if mono := parts.pop("mono", None):
        print(f"{mono[0].place}: {len(mono)} rows of mono are not read; corpus.mono takes captions")
    return {name: _split(pairs) for name, pairs in parts.items()}


def _split(pairs: list[Pair]) -> Split:
    return Split([p.source for p in pairs], [p.target for p in pairs], [p.image for p in pairs])


def image_names(corpus: Corpus) -> Iterator[str]:
    path = Path(corpus.path)
    for table in chain(*_tables_in(path).values()) if path.is_dir() else [path]:
        with suppress(NoPairs):
            yield from named_images(table, Columns(corpus))


def _split_of(pair: Pair) -> str:
    if pair.split == "":
        raise InputError(f"{pair.place}: the split is empty; write train, val or a test's name")
    return split_name(pair.split or "train")


def _fits(pair: Pair) -> bool:
    return is_short(pair.source) and is_short(pair.target)


def _tables_in(folder: Path) -> dict[str, list[Path]]:
    """By split: what a file's name has where the training file's has "train". A lone table has ""."""
    stems = {}
    for path in sorted(folder.rglob("*")):
        hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if format_of(path) in FORMATS and path.is_file() and not hidden:
            stem = SHARD.sub("", Path(path.name.removesuffix(".gz")).stem.lower())
            by_folder = stem.isdecimal() or stem == "metadata"  # as Hugging Face lays them out
            if not ABOUT.match(stem):
                stems[path] = path.parent.name.lower() if by_folder else stem
    if len(stems) == 1:
        return {"": list(stems)}
    train = TRAIN.search(min(filter(TRAIN.search, stems.values()), key=len, default=""))
    if not train:
        raise InputError(
            f"corpus.path: {folder} has no table with train in its name, such as train.csv"
        )
    before, after = train.string[: train.start()], train.string[train.end() :]
    tables = defaultdict(list)
    for path, stem in stems.items():
        tables[split_name(stem.removeprefix(before).removesuffix(after))].append(path)
    for name in ("train", "val", "test"):
        kinds = {(path.parent, path.suffix): path for path in tables.get(name, [])}
        if len(kinds) > 1:
            first, second, *_ = kinds.values()
            raise InputError(f"corpus.path: {first} and {second} are both {name}; keep one")
    return {"": tables["train"]} if len(tables) == 1 else dict(tables)


def _draw(
    pairs: list[Pair], photos: list[frozenset[str]], names: list[str], seed: int, table: Path
) -> dict[str, list[Pair]]:
    """Holds out whole groups: pairs that share a photo, a source or a long target stay together.

    Where a few short labels would tie everything together, they alone may be on both sides.
    """
    size = min(HELD_OUT * len(pairs), MOST_HELD_OUT)
    for short_too in (True, False):
        groups = _groups(pairs, photos, short_too)
        drawn = _drawn(groups, names, size, seed)
        if set(drawn.values()) == set(names):
            print(f"drew {' and '.join(names)} with corpus.seed {seed}")
            return {
                name: [pair for row, pair in enumerate(pairs) if drawn.get(row, "train") == name]
                for name in ("train", *names)
            }
    if len(groups) <= len(names):
        raise InputError(f"{table} has too few pairs or images to draw {' and '.join(names)} from")
    raise InputError(
        f"{table}: shared photos and sentences tie its pairs together, so {' and '.join(names)} "
        "cannot be drawn; give the table a split column"
    )


def _drawn(
    groups: dict[str, list[int]], names: list[str], size: float, seed: int
) -> dict[int, str]:
    """The groups' order is that of a hash, so a few new rows leave most pairs in their split."""
    order = sorted(groups, key=lambda key: hashlib.sha256(f"{seed} {key}".encode()).digest())
    drawn: dict[int, str] = {}
    for i, name in enumerate(names):
        goal = len(drawn) + size
        while len(drawn) < goal and len(order) > len(names) - i:
            group = groups[order.pop()]
            if len(group) <= max(2 * size, LARGEST_GROUP):
                drawn |= dict.fromkeys(group, name)
    return drawn


def _groups(
    pairs: list[Pair], photos: list[frozenset[str]], short_too: bool
) -> dict[str, list[int]]:
    """The rows of each group, under the least of its names. Train drops and counts unfit rows."""
    usable = [row for row, p in enumerate(pairs) if p.source and p.target and _fits(p)]
    linked = DisjointSet(usable)
    first: dict[tuple[str, str], int] = {}
    for row in usable:
        source, target, *_ = pairs[row]
        keys = [("photo", mark) for mark in photos[row]]
        keys += [("source", wording(source))] * (short_too or is_long(source))
        keys += [("target", wording(target))] * is_long(target)
        for key in keys:
            linked.merge(row, first.setdefault(key, row))
    groups: dict[str, list[int]] = {}
    for rows in sorted(map(sorted, linked.subsets())):
        name = min(pairs[row].image or pairs[row].source for row in rows)
        groups[f"{name} {rows[0]}" if name in groups else name] = rows
    return groups
