"""What users wait for. Name some cases to run only those; `make bench` runs them all."""

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from pipeline.support.errors import InputError, reporting_errors
from pipeline.support.files import read_lines
from pipeline.support.threads import WAITING
from pipeline.vision.finding import find_photos

from .bases import Translating
from .command import Command
from .features import features, full_size
from .harness import ROUNDS, raw_lines


def cases(
    multi30k: Path, images: Path, scratch: Path, share: float
) -> dict[str, Callable[[], Any]]:
    """`share` shrinks each case, to rehearse it."""
    english, german = (raw_lines(multi30k, f"val.{side}") for side in ("en", "de"))
    users = {name: value for name, value in os.environ.items() if WAITING.get(name) != value}
    loaded, command = cache(lambda: Translating(scratch)), cache(lambda: Command(scratch, users))

    def some(count: int) -> int:
        return max(round(count * share), 1)

    def photographed(count: int) -> tuple[list[str], list[Path]]:
        """The first captions that have a photo, of `val` and then of `train`."""
        names, lines = list[str](), [*english, *raw_lines(multi30k, "train.en")]
        for split in ("val", "train"):
            names += read_lines(next(multi30k.glob(f"**/task1/image_splits/{split}.txt")))
        found = find_photos(images, names)
        rows = [i for i, name in enumerate(names) if name in found][:count]
        if len(rows) < count:
            raise InputError(f"{images} has only {len(rows)} of Multi30k's photos, not {count}")
        copies = full_size([found[names[i]] for i in rows], scratch / "captioned")
        return [lines[i] for i in rows], copies

    return {
        "decode_pretrained": lambda: loaded().in_batches(
            english[: some(len(english))], german[: some(len(english))], some(ROUNDS)
        ),
        "one_at_a_time": lambda: loaded().one_at_a_time(english[: some(100)]),
        "command": lambda: command().compare(english[: some(1000)], [], 1),
        "command_with_photos": lambda: command().compare(*photographed(some(300)), 1),
        "cold_start": lambda: command().compare(english[:1], [], some(5)),
        "cold_start_with_a_photo": lambda: command().compare(*photographed(1), some(5)),
        "features": lambda: features(images, scratch, share),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("multi30k", type=Path)
    parser.add_argument("images", type=Path)
    parser.add_argument("cases", nargs="*")
    parser.add_argument("--share", type=float, default=1.0, help="of the usual sizes, to rehearse")
    given, results = parser.parse_args(), {}
    with tempfile.TemporaryDirectory() as scratch:
        known = cases(given.multi30k, given.images, Path(scratch), given.share)
        if set(given.cases) - known.keys():
            parser.error(f"choose cases from {', '.join(known)}")
        for name in given.cases or known:
            results[name] = known[name]()
            print(f"{name}: {results[name]}", file=sys.stderr, flush=True)
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    with reporting_errors():
        main()
