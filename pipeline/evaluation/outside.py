"""Other toolkits' translations: a folder of NAME/SPLIT.txt, or NAME-SEED/SPLIT.txt."""

import re
from pathlib import Path

from ..config.schema import Params
from ..config.types import NO_PATH
from ..support.errors import InputError
from ..support.files import read_lines, require_aligned
from ..text.limits import require_short
from .text import without_subword_marks


def outside_systems(params: Params) -> dict[str, list[Path]]:
    """Each system's folders: one for each seed."""
    if params.evaluate.outside == NO_PATH:
        return {}
    root, splits = Path(params.evaluate.outside), ("val", *params.corpus.tests)
    if not root.is_dir():
        raise InputError(f"evaluate.outside: {root} is not a folder")
    systems: dict[str, list[Path]] = {}
    for folder in sorted(root.iterdir()):
        if not folder.is_dir() or folder.name.startswith((".", "__")):
            continue
        name = re.sub(r"(?<=.)-\d+$", "", folder.name)
        if name.lower() in (*params.translators, *params.describe.variants):
            raise InputError(
                f"evaluate.outside: {name} is also a system of this experiment; rename {folder}"
            )
        # While tuning, the tests are set aside, and a folder may hold nothing else.
        if params.corpus.tests and not any((folder / f"{s}.txt").is_file() for s in splits):
            wanted = ", ".join(f"{split}.txt" for split in splits)
            raise InputError(f"evaluate.outside: {folder} has none of {wanted}")
        systems.setdefault(name, []).append(folder)
    if not systems:
        raise InputError(
            f"evaluate.outside: {root} has no folders; put each system's translations in "
            f"{root}/NAME/{splits[-1]}.txt"
        )
    return systems


def read_outside(path: Path, references: Path, sentences: int) -> list[str]:
    """Without subword marks, and without any blank lines after the last sentence."""
    lines = read_lines(path)
    require_short(lines, path, slack=4)
    if not any(lines[sentences:]):
        del lines[sentences:]
    require_aligned({path: lines, references: range(sentences)})
    return without_subword_marks(lines)
