"""Finds a dictionary's file: where Debian installs it, or else in an archive that is downloaded once."""

import io
import sys
import tarfile
from collections.abc import Callable
from pathlib import Path

from ..support.errors import InputError
from ..support.files import write_bytes


def unpacked(
    installed: Path,
    download: Callable[[], Path],
    member: str,
    tar: Callable[[bytes], bytes] = bytes,
) -> Path | None:
    """None, with a note, if it cannot be had. `tar` finds the tar file in what was downloaded."""
    if installed.is_file():
        return installed
    try:
        archive = download()
    except InputError as error:
        print(f"note: {error}", file=sys.stderr)
        return None
    if not (path := archive.with_name(Path(member).name)).is_file():
        with tarfile.open(fileobj=io.BytesIO(tar(archive.read_bytes()))) as files:
            file = files.extractfile(member)
            assert file, "the checksum vouches for it"
            write_bytes(path, file.read())
    return path
