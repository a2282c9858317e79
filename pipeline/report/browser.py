"""What the sentence browser is given. page.js draws only the sentences that are in view."""

import base64
import gzip
import html
import json
import os
from itertools import zip_longest
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ..corpora.split import part_of
from ..evaluation.outputs import CONDITIONS, Outputs
from ..support.files import read_lines
from .illustrations import thumbnail

MOST_LINES = 20_000  # of a split
PHOTO_BYTES = 1_500_000  # for all thumbnails; later photos are linked to where they lie


def browser_data(outputs: Outputs, splits: list[str], baseline: str, home: Path) -> str:
    """Gzipped JSON in base64. `home` is the page's folder."""
    data = {split: _split(outputs, split, baseline) for split in splits}
    files = {split: _photo_files(outputs, split) for split in splits}
    in_turn = dict.fromkeys(path for row in zip_longest(*files.values()) for path in row if path)
    places = {path: i for i, path in enumerate(in_turn)}
    for split, own in data.items():
        own["photos"] = [places.get(path) if path else None for path in files[split]]
    whole = {"splits": list(data.values()), "photos": _thumbnails(list(in_turn), home)}
    packed = gzip.compress(json.dumps(whole, ensure_ascii=False).encode(), 6, mtime=0)
    return base64.b64encode(packed).decode()


def _split(outputs: Outputs, split: str, baseline: str) -> dict[str, Any]:
    """A sentence's translations lie side by side, where they compress to almost nothing."""
    columns: dict[str, list[str]] = {}
    firsts, others = [], {}
    names = outputs.folders.images(split).lists[split][:MOST_LINES]
    line_of = {name: line for line, name in enumerate(names)}
    for system in sorted(outputs.systems, key=lambda system: system.name != baseline):
        for condition in ("", *CONDITIONS):
            texts = outputs.of(system, split, condition)
            for i, (run, text) in enumerate(texts.items()):
                marks = [condition.replace("_", " "), "outside" * (system.kind == "outside")]
                name = run if len(system.folders) > 1 else system.name
                name += f" ({', '.join(filter(None, marks))})" if any(marks) else ""
                columns[name] = text.plain
                if condition == "wrong_image":  # for each line, the one whose photo it was given
                    listed = system.folders[0].with_name(run) / f"{split}.wrong_image.images"
                    given = read_lines(listed)[:MOST_LINES] if listed.exists() else []
                    others[name] = [line_of.get(image) if image else None for image in given]
                firsts += [name] if not i and not condition else []
    stem = outputs.folders.corpus / part_of(split) / split
    source, reference = (read_lines(Path(f"{stem}.{code}")) for code in outputs.corpus.languages)
    files = (
        system.folders[0] / f"{split}.source.txt" for system in outputs.systems if system.figures
    )
    masked = next((read_lines(path) for path in files if path.exists()), [""] * len(source))
    rows = zip(source, map(html.unescape, masked), reference, *columns.values(), strict=True)
    return {
        "name": split,
        "runs": list(columns),
        "firsts": firsts,
        "wrongImages": others,
        "rows": list(rows)[:MOST_LINES],
        "hasImage": list(map(int, outputs.folders.images(split).has_image(split)[:MOST_LINES])),
    }


def _photo_files(outputs: Outputs, split: str) -> list[Path | None]:
    inventory = outputs.folders.images(split)
    return [inventory.photo(name) for name in inventory.lists[split][:MOST_LINES]]


def _thumbnails(paths: list[Path], home: Path) -> list[str]:
    side, room, urls = 140 if len(paths) <= 400 else 112, PHOTO_BYTES, []
    for path in paths:
        if room > 0 and path.exists():
            urls.append(thumbnail(path, side))
            room -= len(urls[-1])
        else:
            urls.append(quote(Path(os.path.relpath(path, home)).as_posix()))
    return urls
