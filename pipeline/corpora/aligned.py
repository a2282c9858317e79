"""Reads a split from a user's files, one sentence or image name on each line."""

import re
from pathlib import Path

from ..support.errors import InputError
from ..support.files import read_together
from ..text.limits import require_short
from .split import Split


def plain_or_gzip(path: Path) -> Path | None:
    return next((p for p in (path, path.with_name(f"{path.name}.gz")) if p.is_file()), None)


def image_name(line: str) -> str:
    """A file name with forward slashes, and without the #caption that MSCOCO's list appends."""
    return re.sub(r"#\d+$", "", line).replace("\\", "/")


def read_aligned(name: str, source: Path | None, target: Path, images: Path | None) -> Split:
    files = read_together(filter(None, (source, target, images)), sparse=[images] if images else [])
    if name != "mono" and not any(files[target]):
        raise InputError(f"{target} has no sentences")
    if name not in ("train", "mono"):  # nothing is dropped from these later
        for path, lines in files.items():
            require_short(lines, path)
    blank = [""] * len(files[target])
    names = [image_name(line) for line in files[images]] if images else blank
    return Split(files[source] if source else blank, files[target], names)
