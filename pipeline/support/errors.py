"""The error for anything that the user can put right, and how programs report it."""

import difflib
import sqlite3
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class InputError(Exception):
    """A bad file or setting. The message names it, and needs no traceback."""


def suggestion(name: str, valid: Iterable[str]) -> str:
    """The nearest valid name, or all of them if none is near."""
    valid = list(valid)
    nearest = difflib.get_close_matches(name, valid, n=1)
    return f"did you mean {nearest[0]}?" if nearest else f"choose from {', '.join(valid)}"


@contextmanager
def reporting_errors() -> Iterator[None]:
    try:
        yield
    except (InputError, OSError, sqlite3.OperationalError) as error:  # DVCLive opens a database
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        sys.exit(130)
